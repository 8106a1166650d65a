"""Request rules, secrets and masking, against the real gate with no guest."""

import base64
import hashlib
import random
import time

import island
import pytest
import servers
from rig import GateTest, egress, read_all, secret

pytestmark = pytest.mark.quick

VALUE = "sk-Real/Value+0123456789"
PLACEHOLDER = "hutch-secret-01-token"
BEARER = {"Authorization": f"Bearer {PLACEHOLDER}"}
MASKED = "Bearer " + "*" * len(VALUE)


def setUpModule():
    servers.serve(443, servers.web, island.enter())
    servers.serve(80, servers.web)
    servers.serve(8443, servers.web, island.make_authority("stranger"))


class Inspected(GateTest):
    def setUp(self):
        hosts = ["api.test:443", "api.test:80", "api.test:8443", "uncertified.test:443"]
        self.api = self.gate(
            egress("api", *hosts, requests=["GET /v1/*", "HEAD /v1/*", "POST /v1/*/digest"]),
            secret("token", "api"),
            egress("second", "second.test:443", requests=["* /*"]),
            egress("wider", "api.test:443", requests=["GET /public"]),
            secrets={"token": VALUE},
        )
        servers.requests.clear()

    def raw(self, text, port=443):
        connection = self.api.connect("api.test", port, tls=port != 80)
        connection.sendall(text.encode())
        return read_all(connection).decode()

    def assert_refused(self, text, status, rule):
        self.assertRegex(self.raw(text), rf"(?s)^HTTP/1.1 {status} .*\[{rule}\]\n$")
        self.assertEqual((self.api.rules()[-1], servers.requests), (rule, []))


class Rules(Inspected):
    def test_methods_and_paths(self):
        self.assertEqual(self.api.get("api.test", "/v1/a?b=/../c"), (200, b"hello"))
        self.assertEqual(self.api.get("api.test", "/v1/a", port=80), (200, b"hello"))
        self.assertEqual(self.api.get("api.test", "/x/../v1/%61")[0], 200)
        self.assertEqual([r.path for r in servers.requests], ["/v1/a?b=/../c", "/v1/a", "/v1/a"])
        servers.requests.clear()
        for line, rule in {
            "DELETE /v1/a": "request-not-granted",
            "GET /v1/../admin": "request-not-granted",
            "GET /v1/%2e%2E/admin": "request-not-granted",
            "GET /v1/..%2fadmin": "ambiguous-request",
            "GET /v1/..;/admin": "ambiguous-request",
            "POST /v1/a%2fb/digest": "request-not-granted",
        }.items():
            self.assert_refused(f"{line} HTTP/1.1\r\nHost: api.test\r\n\r\n", 403, rule)
        self.assertIn('add "DELETE /v1/a" to grants.', self.api.notices[0])

    def test_the_host_must_be_the_granted_one(self):
        for fields in (
            "",
            "Host: second.test\r\n",
            "Host: api.test:1\r\n",
            "Host: api.test\r\n" * 2,
        ):
            self.assert_refused(f"GET /v1/a HTTP/1.1\r\n{fields}\r\n", 403, "other-host")
        for line in ("GET https://second.test/v1/a", "CONNECT second.test:443"):
            self.assert_refused(
                f"{line} HTTP/1.1\r\nHost: api.test\r\n\r\n", 400, "malformed-request"
            )

    def test_ambiguous_framing(self):
        for fields in (
            "Content-Length: 5\r\nTransfer-Encoding: chunked",
            "Content-Length: 5\r\nContent-Length: 5",
            "Content-Length: +5",
            "Content-Length : 5",
            "Transfer-Encoding: gzip, chunked",
            "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
            "Transfer-Encoding: identity",
            "A: b\rContent-Length: 5",
            "A: " + "b" * 100_000,
        ):
            with self.subTest(fields=fields[:60]):
                head = f"POST /v1/a/digest HTTP/1.1\r\nHost: api.test\r\n{fields}\r\n\r\n"
                self.assert_refused(head + "0\r\n\r\n", 400, "malformed-request")

    def test_one_request_cannot_hide_another(self):
        overrides = (
            "X-HTTP-Method-Override: PUT",
            "X_HTTP_METHOD_OVERRIDE: PUT",
            "x.original.url: /",
        )
        for fields in ("Content-Length: 5", *overrides):
            head = f"GET /v1/a HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n{fields}\r\n\r\n"
            self.assert_refused(head, 403, "ambiguous-request")

    def test_other_spellings_of_the_gates_own_fields_are_left_out(self):
        fields = {"Transfer_Encoding": "chunked", "Accept_Encoding": "gzip", "Hosted": "kept"}
        self.assertEqual(self.api.get("api.test", "/v1/a", headers=fields)[0], 200)
        self.assertEqual([servers.requests[0].headers[x] for x in fields], [None, None, "kept"])

    def test_a_pipelined_request_is_judged_in_its_turn(self):
        lines = ("GET /v1/a", "HEAD /v1/b", "GET /admin", "GET /v1/c")
        upgrade = "Connection: upgrade\r\nUpgrade: h2c\r\n"
        replies = self.raw(
            "".join(f"{x} HTTP/1.1\r\nHost: api.test\r\n{upgrade}\r\n" for x in lines)
        )
        self.assertEqual(
            [part[:3] for part in replies.split("HTTP/1.1 ")[1:]], ["200", "200", "403"]
        )
        self.assertEqual([r.headers["Upgrade"] for r in servers.requests], [None, None])

    def test_an_upgrade_that_the_server_ignores_opens_no_tunnel(self):
        first = "GET /v1/a HTTP/1.1\r\nHost: api.test\r\nConnection: upgrade\r\nUpgrade: websocket"
        self.assertIn(
            "403", self.raw(first + "\r\n\r\nGET /admin HTTP/1.1\r\nHost: api.test\r\n\r\n")
        )
        self.assertEqual([r.path for r in servers.requests], ["/v1/a"])

    def test_the_rate_counts_requests(self):
        grant = egress("a", "api.test:443", requests=["GET /*"], rate_count=1, rate_period_ms=200)
        client, started = self.gate(grant).http("api.test"), time.monotonic()
        for _ in range(4):
            client.request("GET", "/")
            self.assertEqual(client.getresponse().read(), b"hello")
        self.assertGreaterEqual(time.monotonic() - started, 0.6)

    def test_no_request_goes_unrecorded(self):
        gate = self.gate(egress("a", "api.test:443", requests=["GET /*"]), refuse=["request"])
        self.assertRaises(OSError, gate.get, "api.test")
        self.assertEqual(servers.requests, [])

    def test_a_flood_of_requests_does_not_hide_a_later_one(self):
        head = "HEAD /v1/{} HTTP/1.1\r\nHost: api.test\r\n{}\r\n"
        for start in range(0, 2100, 300):
            heads = [head.format(number, "") for number in range(start, start + 299)]
            self.raw("".join([*heads, head.format(start + 299, "Connection: close\r\n")]), port=80)
        self.api.get("api.test", "/v1/a/digest", method="POST", headers=BEARER)
        wanted = {"event": "request", "grant": "api", "rule": "POST /v1/*/digest", "method": "POST"}
        wanted |= {"host": "api.test", "port": 443, "secrets": "token", "detail": "abridged"}
        self.assertEqual(self.api.events[-1], wanted)
        records = {repr(event) for event in self.api.events if event["event"] == "request"}
        self.assertEqual(len(records), 2048 + 2)


class Protocol(Inspected):
    def test_keep_alive_and_large_bodies_both_ways(self):
        client, body = self.api.http("api.test"), random.Random(1).randbytes(3_000_000)
        self.assertEqual(client.sock.selected_alpn_protocol(), "http/1.1")
        for sent in (body, iter([body[:1], body[1:]])):
            client.request("POST", "/v1/a/digest", sent, {"Expect": "100-continue"})
            self.assertEqual(client.getresponse().read().decode(), hashlib.sha256(body).hexdigest())
        client.request("GET", "/v1/blocks?50")
        self.assertTrue(client.getresponse().read() == servers.BLOCK * 50)
        self.assertEqual(len(self.api.rules("connect")), 1)

    def test_each_event_arrives_before_the_next_is_sent(self):
        client = self.api.http("api.test")
        client.request("GET", "/v1/events")
        reply = client.getresponse()
        for number in range(3):
            self.assertEqual(reply.readline() + reply.readline(), b"data: %d\n\n" % number)
            servers.carry_on.release()
        self.assertEqual(reply.read(), b"")

    def test_a_reply_that_ends_with_its_connection(self):
        reply = self.api.get("api.test", "/v1/raw?HTTP/1.0%20200%20OK%0d%0a%0d%0aword")
        self.assertEqual(reply, (200, b"word"))

    def test_a_malformed_reply(self):
        for reply in ("nonsense", "HTTP/1.1%20101%20Surprise%0d%0a%0d%0a"):
            self.assertEqual(self.api.get("api.test", f"/v1/raw?{reply}")[0], 502)
        self.assertEqual(self.api.rules(), ["malformed-reply"] * 2)

    def test_websocket(self):
        connection = self.api.connect("api.test", 443, tls=True)
        connection.sendall(
            b"GET /v1/socket HTTP/1.1\r\nHost: api.test\r\nConnection: keep-alive, Upgrade\r\n"
            b"Upgrade: websocket\r\nSec-WebSocket-Key: a\r\nSec-WebSocket-Extensions: deflate\r\n"
            b"Authorization: Bearer " + PLACEHOLDER.encode() + b"\r\n\r\n"
        )
        reader = connection.makefile("rb")
        self.assertIn(b" 101 ", list(iter(reader.readline, b"\r\n"))[0])
        for word in (b"one", b"two"):
            connection.sendall(b"\x81\x83\0\0\0\0" + word)
            self.assertEqual(reader.read(reader.read(2)[1]), word + MASKED.encode())
        self.assertIsNone(servers.requests[0].headers["Sec-WebSocket-Extensions"])


class Secrets(Inspected):
    def test_it_goes_into_no_path_query_or_body(self):
        path = f"/v1/{PLACEHOLDER}/digest?{PLACEHOLDER}"
        self.api.get("api.test", path, method="POST", body=PLACEHOLDER, headers=BEARER)
        (seen,) = servers.requests
        self.assertEqual(seen.headers["Authorization"], f"Bearer {VALUE}")
        self.assertEqual((seen.path, seen.body), (path, PLACEHOLDER.encode()))
        self.assertEqual(self.api.events[-2]["secrets"], "token")
        self.assertNotIn(VALUE, repr([self.api.events, self.api.notices, self.api.files]))

    def test_basic_credentials(self):
        for user in ("a", "ab", "abc"):
            sent, real = (base64.b64encode(f"{user}:{x}".encode()) for x in (PLACEHOLDER, VALUE))
            _, body = self.api.get(
                "api.test", "/v1/echo", headers={"Authorization": b"Basic " + sent}
            )
            self.assertEqual(
                servers.requests[-1].headers["Authorization"], "Basic " + real.decode()
            )
            self.assertIn(b"*" * 30, body)

    def test_a_second_granted_host_gets_the_placeholder(self):
        self.api.get("second.test", headers=BEARER)
        self.assertEqual(servers.requests[0].headers["Authorization"], BEARER["Authorization"])

    def test_another_grant_for_the_same_host_does_not_carry_it(self):
        self.assertEqual(self.api.get("api.test", "/public", headers=BEARER)[0], 403)
        self.assertEqual(servers.requests, [])
        self.assertEqual(self.api.get("api.test", "/public")[0], 200)

    def test_never_without_tls(self):
        self.assertEqual(self.api.get("api.test", "/v1/a", port=80, headers=BEARER)[0], 403)
        self.assertEqual((self.api.rules(), servers.requests), (["secret-needs-tls"], []))

    def test_never_to_a_server_that_does_not_verify(self):
        for host, port in (("api.test", 8443), ("uncertified.test", 443)):
            with self.assertRaises(OSError):
                client = self.api.http(host, port, tls=True)
                client.request("GET", "/v1/a", headers=BEARER)
                client.getresponse()
        self.assertEqual((self.api.rules(), servers.requests), (["server-not-trusted"] * 2, []))

    def test_an_echo_is_masked(self):
        client = self.api.http("api.test")
        client.request("GET", "/v1/echo", headers=BEARER | {"Accept-Encoding": "gzip"})
        reply = client.getresponse()
        self.assertEqual((reply.headers["Seen"], reply.read().decode()), (MASKED, f'"{MASKED}"'))
        self.assertEqual(servers.requests[0].headers.get_all("Accept-Encoding"), ["identity"])
        self.assertEqual(
            self.api.get("api.test", "/v1/trickle", headers=BEARER)[1].decode(), MASKED
        )

    def test_a_reply_that_cannot_be_masked_is_refused(self):
        self.assertEqual(self.api.get("api.test", "/v1/gzip", headers=BEARER)[0], 502)
        self.assertEqual(self.api.get("second.test", "/gzip")[0], 502)
        unmasked = self.gate(egress("a", "second.test:443"))
        self.assertEqual(unmasked.get("second.test", "/gzip")[0], 200)

    def test_revoking_the_secret_alone(self):
        used = self.api.http("api.test")
        used.request("GET", "/v1/a", headers=BEARER)
        used.getresponse().read()
        self.api.revoke("token")
        self.assertTrue(self.api.streams[0].closed.wait(island.PATIENCE))
        self.assertEqual(self.api.get("api.test", "/v1/a", headers=BEARER)[0], 403)
        self.assertEqual(self.api.get("api.test", "/v1/a")[0], 200)

    def test_a_value_that_no_header_can_hold_or_no_reply_can_hide(self):
        grants = egress("api", "api.test:443"), secret("token", "api")
        for value, cause in {
            "": "empty",
            "sk-a-eleven": "too short to mask",
            "sk-a\r\nHost: x": "byte 5",
        }.items():
            error = self.gate(*grants, secrets={"token": value}, status=1).error
            self.assertIn(cause, error)
            self.assertNotIn("sk-a", error)
