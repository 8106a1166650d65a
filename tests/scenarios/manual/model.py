"""A stand-in for a model's API at api.example.org, behind a proxy on loopback."""

import http.server
import json
import ssl
import subprocess
import threading

KEY = "sk-the-real-key"
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=model "
    "-addext subjectAltName=DNS:api.example.org -keyout model-tls.key -out model-tls.crt"
)


def deltas(messages):
    """Calls each tool once, in pieces as a streaming API does, and then quotes what it found."""
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) == 2:
        return [{"content": "The cause is in line "}, {"content": results[1]}]
    arguments = json.dumps({"file": results[0], "text": "ERROR"} if results else {})
    pieces = [{"name": "search" if results else "list_files", "arguments": arguments[:1]}]
    pieces += [{"arguments": arguments[1:]}]
    return [{"tool_calls": [{"index": 0, "id": "c", "function": piece}]} for piece in pieces]


class Exchange(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        """It connects to nothing, and answers for the host itself."""
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            Exchange(inner, self.client_address, self.server)
        self.close_connection = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self.send_error(401)
            return
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        events = [json.dumps({"choices": [{"delta": d}]}) for d in deltas(request["messages"])]
        for chunk in [*(f"data: {event}\n\n" for event in [*events, "[DONE]"]), ""]:
            self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

    def log_message(self, *arguments):
        pass


def serve():
    """Writes model-tls.crt, and returns the proxy's address."""
    subprocess.run(CERTIFICATE.split(), check=True, capture_output=True)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Exchange)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain("model-tls.crt", "model-tls.key")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
