"""What the gate does to HTTP by default, and what it tells those for whom that can't work."""

import http.client
import re
import socket
import ssl
from pathlib import Path

import island
import pytest
import servers
from rig import GateTest, egress, read_all, secret

pytestmark = pytest.mark.quick

# Servers with habits of their own, and the addresses that they have.
MUTUAL, MUTUAL_1_2, OPTIONAL, BANNER = (f"192.0.2.{number}" for number in range(30, 34))


def asking_for_certificates(mode, version):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("island-server.pem")
    context.load_verify_locations("island-ca.pem")
    context.verify_mode, context.maximum_version = mode, version
    return context


def setUpModule():
    context, new, old = island.enter(), ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2
    for port in (443, 9443):
        servers.serve(port, servers.web, context, island.SERVER)
    servers.serve(80, servers.web, host=island.SERVER)
    for host, habit in {
        MUTUAL: (ssl.CERT_REQUIRED, new),
        MUTUAL_1_2: (ssl.CERT_REQUIRED, old),
        OPTIONAL: (ssl.CERT_OPTIONAL, new),
    }.items():
        servers.serve(443, servers.web, asking_for_certificates(*habit), host)
    servers.serve(443, servers.refuse_upload, context, island.HASTY)
    servers.serve(80, servers.refuse_upload, host=island.HASTY)
    servers.serve(
        80, lambda client: (client.sendall(b"SSH-2.0-x\r\n"), client.recv(1)), host=BANNER
    )


class Reading(GateTest):
    def setUp(self):
        servers.requests.clear()

    def gate_to(self, address, **fields):
        """Its grant, "web", has web.test at that address."""
        hosts = Path("hosts")
        self.addCleanup(hosts.write_text, hosts.read_text())
        hosts.write_text(f"{address} web.test\n")
        return self.gate(egress("web", "web.test:80", "web.test:443", **fields))


class Defaults(Reading):
    def test_another_tenant_is_refused(self):
        gate = self.gate(egress("web", "web.test:80", "web.test:443"))
        for port in (80, 443):
            self.assertEqual(
                gate.get("web.test", port=port, headers={"Host": "other.test"})[0], 403
            )
        self.assertEqual((servers.requests, gate.rules()), ([], ["other-host"] * 2))
        self.assertEqual(gate.events[-1]["detail"], "other.test")
        self.assert_offers_passthrough(gate, "other-host", "web")

    def test_passthrough_and_other_ports_are_not_read(self):
        gate = self.gate(
            egress("raw", "web.test:80", "web.test:443", passthrough=True),
            egress("odd", "web.test:9443", "api.test:443"),
        )
        for port in (80, 443, 9443):
            client = gate.http("web.test", port, tls=port != 80)
            client.request("GET", "/", headers={"Host": "other.test"})
            self.assertEqual(client.getresponse().read(), b"hello")
        self.assertEqual(gate.rules("request"), [])

    def test_without_rules_a_request_arrives_as_it_was_and_its_path_is_not_logged(self):
        gate = self.gate(egress("web", "web.test:443"))
        paths = ["/a//b/../%7e%2f?c=%zz", "/100%", "/..;/a"]
        fields = {"Accept-Encoding": "br", "X-HTTP-Method-Override": "PUT"}
        for path in paths:
            self.assertEqual(gate.get("web.test", path, body="x", headers=fields)[0], 200)
        self.assertEqual([seen.path for seen in servers.requests], paths)
        self.assertEqual({name: servers.requests[0].headers[name] for name in fields}, fields)
        wanted = {"event": "request", "grant": "web", "rule": "web.test:443", "method": "GET"}
        self.assertEqual(gate.events[-1], wanted | {"host": "web.test", "port": 443})

    def test_a_request_that_names_no_host_gets_the_granted_one(self):
        connection = self.gate(egress("web", "web.test:80")).connect("web.test", 80)
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        self.assertTrue(read_all(connection).endswith(b"hello"))
        self.assertEqual(servers.requests[0].headers["Host"], "web.test")

    def test_a_wildcard_does_not_undo_a_hosts_rules(self):
        narrow = egress("api", "api.test:443", requests=["GET /v1/*"])
        for wide in (egress("all", "*.test:443"), egress("all", "*.test:443", passthrough=True)):
            for grants in ((wide, narrow), (narrow, wide)):
                gate = self.gate(*grants)
                statuses = [gate.get("api.test", path)[0] for path in ("/v1/a", "/admin")]
                self.assertEqual([*statuses, gate.get("web.test", "/admin")[0]], [200, 403, 200])
                gate.revoke("api")
                self.assert_reset(gate, gate.open("api.test", 443), "grant-not-in-force")

    def test_a_wildcards_rules_do_not_bind_a_host_with_a_grant_of_its_own(self):
        gate = self.gate(
            egress("all", "*.test:443", requests=["GET /v1/*"]),
            egress("rpc", "api.test:443", passthrough=True),
        )
        self.assertEqual([gate.get(host)[0] for host in ("api.test", "web.test")], [200, 403])
        self.assertEqual(gate.rules("request"), [])


class Servers(Reading):
    def test_an_early_refusal_reaches_a_program_that_is_still_sending(self):
        gate = self.gate_to(island.HASTY, requests=["POST /*"])
        for port, path, size in [(443, "/", 300_000)] * 10 + [
            (443, "/", 5_000_000),
            (443, "/unframed", 5_000_000),
            (80, "/", 5_000_000),
        ]:
            reply = gate.get("web.test", path, port, "POST", body=bytes(size))
            self.assertEqual(reply, (413, b"too large"))

    def test_a_silent_connection_is_probed_within_a_minute(self):
        gate = self.gate(egress("web", "web.test:9443"))
        connection = gate.connect("web.test", 9443, tls=True)
        self.addCleanup(connection.close)
        keep_alive = rf" \w+:{9443:04X} 01 \S+ 02:(\w+)"
        found = island.wait_until(lambda: re.findall(keep_alive, Path("/proc/net/tcp").read_text()))
        self.assertLessEqual(int(found[0], 16) / 100, 60)

    def test_the_relay_hears_whether_a_server_accepts(self):
        gate = self.gate(egress("web", "web.test:80", "web.test:9"))
        self.assertTrue(gate.open("web.test", 80).connected.wait(island.PATIENCE))
        refused = gate.open("web.test", 9)
        self.assert_reset(gate, refused, "unreachable", "failed")
        self.assertFalse(refused.connected.is_set())


class NeedingPassthrough(Reading):
    def test_a_client_of_http_2_alone(self):
        gate = self.gate_to(island.SERVER)
        self.assertRaises(OSError, gate.connect, "web.test", 443, tls=True, protocols=["h2"])
        self.assert_offers_passthrough(gate, "other-protocol", "web")

    def test_other_protocols(self):
        upgrade = b"GET / HTTP/1.1\r\nHost: web.test\r\nConnection: upgrade\r\nUpgrade: SPDY/3.1"
        for start, rule in {
            b"PRI * HTTP/2.0\r\n\r\nSM": "other-protocol",
            upgrade: "other-protocol",
            b"SSH-2.0-x": "malformed-request",
        }.items():
            gate = self.gate_to(island.SERVER)
            gate.connect("web.test", 80).sendall(start + b"\r\n\r\n")
            self.assert_offers_passthrough(gate, rule, "web")

    def test_a_server_that_speaks_first(self):
        gate = self.gate_to(BANNER)
        self.assertEqual(read_all(gate.connect("web.test", 80)), b"")
        self.assert_offers_passthrough(gate, "other-protocol", "web")

    def test_a_server_that_demands_a_client_certificate(self):
        for address in (MUTUAL, MUTUAL_1_2):
            gate = self.gate_to(address)
            self.assertRaises((OSError, http.client.HTTPException), gate.get, "web.test")
            self.assert_offers_passthrough(gate, "client-certificate", "web")

    def test_a_server_that_asks_for_one_and_answers(self):
        gate = self.gate_to(OPTIONAL)
        self.assertEqual((gate.get("web.test"), gate.notices), ((200, b"hello"), []))
        self.assertEqual(gate.get("web.test", "/a.git/")[0], 401)
        self.assert_offers_passthrough(gate, "client-certificate", "web")

    def test_a_program_that_trusts_only_its_servers_ca(self):
        gate = self.gate_to(island.SERVER)
        context = ssl.create_default_context(cafile="island-ca.pem")
        with self.assertRaises(ssl.SSLCertVerificationError):
            context.wrap_socket(gate.connect("web.test", 443), server_hostname="web.test")
        self.assert_offers_passthrough(gate, "guest-handshake", "web")

    def test_a_program_that_checks_the_key_and_hangs_up(self):
        gate = self.gate_to(island.SERVER)
        gate.connect("web.test", 443, tls=True).shutdown(socket.SHUT_RDWR)
        self.assert_offers_passthrough(gate, "guest-handshake", "web")

    def test_no_command_is_offered_where_it_would_be_refused(self):
        grants = egress("api", "api.test:443"), secret("token", "api")
        gate = self.gate(*grants, secrets={"token": "long-enough-value"})
        self.assertRaises(OSError, gate.connect, "api.test", 443, tls=True, protocols=["h2"])
        self.assertIn("`passthrough: true`,\nwhich can't go with", gate.notices[-1])
        self.assertNotIn("amend", gate.notices[-1])
