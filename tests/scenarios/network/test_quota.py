"""A grant's quota of requests, against the real gate with no guest."""

import island
import pytest
import servers
from rig import GateTest, egress, secret

pytestmark = pytest.mark.quick

BEARER = {"Authorization": "Bearer hutch-secret-02-token"}


def setUpModule():
    servers.serve(443, servers.web, island.enter())
    servers.serve(8080, servers.web)


class Quota(GateTest):
    def setUp(self):
        servers.requests.clear()

    def test_it_counts_what_is_passed_on_over_all_hosts_and_connections(self):
        gate = self.gate(
            egress("api", "api.test:443", "web.test:443", requests=["GET /v1/*"], quota=3),
            egress("other", "second.test:443"),
        )
        self.assertEqual([gate.get("web.test", path)[0] for path in ("/no", "/v1/a")], [403, 200])
        kept_alive, statuses = gate.http("api.test"), []
        for _ in range(3):
            kept_alive.request("GET", "/v1/a")
            with kept_alive.getresponse() as reply:
                statuses.append((reply.status, reply.read()[-14:]))
        self.assertEqual(statuses, [(200, b"hello")] * 2 + [(403, b"[grant-quota]\n")])
        self.assertEqual((gate.get("web.test", "/v1/a")[0], len(servers.requests)), (403, 3))
        self.assertEqual(gate.get("second.test")[0], 200)
        self.assertEqual(gate.rules(), ["request-not-granted", "grant-quota", "grant-quota"])
        island.wait_until(lambda: any("raise grants.api.quota" in n for n in gate.notices))

    def test_it_makes_the_gate_read_any_port_and_outlasts_a_new_link(self):
        gate = self.gate(egress("api", "api.test:8080", quota=1))
        self.assertEqual(gate.get("api.test", port=8080)[0], 200)
        gate.attach()
        gate.greet()
        self.assertEqual(gate.get("api.test", port=8080)[0], 403)

    def test_another_grant_for_the_host_does_not_spend_the_secret_for_free(self):
        gate = self.gate(
            egress("free", "api.test:443"),
            egress("paid", "api.test:443", quota=1),
            secret("token", "paid"),
            secrets={"token": "sk-Real/Value+0123456789"},
        )
        statuses = [gate.get("api.test", headers=each)[0] for each in ({}, BEARER, BEARER, {})]
        self.assertEqual((statuses, gate.rules()), ([200, 200, 403, 200], ["grant-quota"]))

    def test_a_websocket_is_no_way_around_it(self):
        gate = self.gate(egress("api", "api.test:443", quota=9))
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "a"}
        self.assertEqual(gate.get("api.test", headers=upgrade)[0], 403)
        self.assertEqual((gate.rules(), servers.requests), (["uncounted-websocket"], []))
