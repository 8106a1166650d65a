"""A proxy on loopback for https, which leads every CONNECT to one server of the test's own."""

import http.server
import select
import socket
import threading


class Connect(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.requests.append((self.path, self.headers))
        with socket.create_connection(self.server.target) as far:
            self.send_response(200)
            self.end_headers()
            peers = {self.connection: far, far: self.connection}
            while ready := select.select(list(peers), [], [], 60)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                peers[ready[0]].sendall(data)

    def log_message(self, *arguments):
        pass


class Tunnel(http.server.ThreadingHTTPServer):
    def __init__(self, test, target):
        super().__init__(("127.0.0.1", 0), Connect)
        self.target, self.requests = target, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)

    def handle_error(self, request, address):
        """Either side may hang up."""
