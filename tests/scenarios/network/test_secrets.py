"""Where a secret is filled in, and what becomes of it in replies, with no guest."""

import urllib.parse

import island
import pytest
import servers
from rig import GateTest, egress, secret

pytestmark = pytest.mark.quick

VALUE = "sk-Real/Value+0123456789"
PLACEHOLDER = "hutch-secret-01-token"
STARS = "*" * len(VALUE)


def setUpModule():
    servers.serve(443, servers.web, island.enter())


class WithSecret(GateTest):
    def start(self, refuse=(), **fields):
        servers.requests.clear()
        grants = egress("api", "api.test:443"), secret("token", "api", **fields)
        web = egress("web", "web.test:443")
        return self.gate(*grants, web, secrets={"token": VALUE}, refuse=refuse)

    def filled(self, gate, *names):
        gate.get("api.test", headers=dict.fromkeys(names, PLACEHOLDER))
        return [name for name in names if servers.requests[-1].headers[name] == VALUE]


class Places(WithSecret):
    def test_by_default_only_where_credentials_go(self):
        usual = ["authorization", "X-Api-Key", "api-key", "x-goog-api-key", "PRIVATE-TOKEN"]
        echoed = ["Content-Type", "Origin", "Access-Control-Request-Headers", "Cookie", "X_Api_Key"]
        self.assertEqual(self.filled(self.start(), *echoed, *usual), usual)
        self.assertEqual({servers.requests[0].headers[name] for name in echoed}, {PLACEHOLDER})

    def test_a_named_header_is_the_only_place(self):
        gate = self.start(header="X-Token")
        self.assertEqual(self.filled(gate, "Authorization", "x-token", "X-Tokens"), ["x-token"])

    def test_a_named_parameter_is_the_only_place(self):
        gate, escaped = self.start(query="key"), urllib.parse.quote(VALUE, safe="")
        self.assertEqual(self.filled(gate, "Authorization"), [])
        for query in ("key={1}", "a=1&key={1}&key={0}&", "monkey={0}&q=a;key={0}&key=a{0}"):
            gate.get("api.test", "/?" + query.format(PLACEHOLDER, PLACEHOLDER))
            self.assertEqual(servers.requests[-1].path, "/?" + query.format(PLACEHOLDER, escaped))
        logged = [event.get("secrets") for event in gate.events if event["event"] == "request"]
        self.assertEqual(logged, [None, "token", "token", None])
        gate.get("web.test", f"/?key={PLACEHOLDER}")
        self.assertEqual(servers.requests[-1].path, f"/?key={PLACEHOLDER}")
        self.assertNotIn("Real", repr([gate.events, gate.notices]))
        gate.revoke("token")
        self.assertEqual(gate.get("api.test", f"/?key={PLACEHOLDER}")[0], 403)

    def test_a_prefix_is_part_of_the_placeholder(self):
        self.start(prefix="sk-").get("api.test", headers={"Authorization": f"sk-{PLACEHOLDER}"})
        self.assertEqual(servers.requests[-1].headers["Authorization"], VALUE)

    def test_a_placeholder_that_stays_gets_a_hint(self):
        gate = self.start()
        body = iter([b"client_secret=" + PLACEHOLDER[:9].encode(), PLACEHOLDER[9:].encode()])
        for host, request, hint in (
            (
                "api.test",
                {"headers": {"X-Token": PLACEHOLDER}},
                "`header: X-Token` to grants.token",
            ),
            ("api.test", {"path": f"/?a=b&key={PLACEHOLDER}"}, "`query: key` to grants.token"),
            ("api.test", {"path": f"/bot{PLACEHOLDER}/a"}, "takes no secret: the path"),
            ("api.test", {"method": "POST", "body": body}, "takes no secret: the body"),
            (
                "web.test",
                {"headers": {"API-Key": PLACEHOLDER}},
                '"web.test:443" to grants.api.egress',
            ),
        ):
            self.assertEqual(gate.get(host, **request)[0], 200)
            self.assertIn(hint, "".join(gate.notices[-1:]))
        self.filled(gate, "Authorization")
        self.assertEqual((len(gate.notices), len(gate.rules("unfilled"))), (5, 5))


class Masking(WithSecret):
    SAY = "/say?" + urllib.parse.quote(VALUE)

    def test_every_host_that_is_read_is_masked(self):
        client = self.start().http("web.test")
        client.request("GET", self.SAY)
        reply = client.getresponse()
        self.assertEqual((reply.headers["Said"], reply.read().decode()), (STARS, STARS))

    def test_each_masking_is_recorded_and_the_operator_is_told(self):
        gate = self.start()
        gate.get("api.test", "/say?nothing")
        self.assertEqual((gate.rules("masked"), gate.notices), ([], []))
        wanted = {"event": "masked", "grant": "api", "rule": "secret-in-reply", "secrets": "token"}
        for count in (1, 2):
            gate.get("api.test", "/trickle", headers={"Authorization": PLACEHOLDER})
            self.assertEqual(gate.events[-1], wanted | {"host": "api.test", "port": 443})
            self.assertEqual(len(gate.rules("masked")), count)
        self.assertIn("(grant token): a reply held the secret", gate.notices[0])

    def test_no_masked_reply_goes_unrecorded(self):
        self.assertRaises(OSError, self.start(refuse=["masked"]).get, "api.test", self.SAY)

    def test_a_frame_that_ends_in_a_letter_arrives_before_the_next_is_sent(self):
        client = self.start().http("api.test")
        for media_type, frame in servers.FRAMES.items():
            client.request("GET", f"/frames?{media_type}")
            reply = client.getresponse()
            for _ in range(3):
                self.assertEqual(reply.read(len(frame)), frame)
                servers.carry_on.release()
            self.assertEqual(reply.read(), b"")
