"""What the gate answers when a program asks about a name, with no guest."""

import ipaddress
import struct

import island
import pytest
import rig
import servers
from rig import GateTest, egress

pytestmark = pytest.mark.quick

NO_SUCH_NAME, FAILURE = (rig.RECORDS, b"\3\0"), (rig.RECORDS, b"\2\0")


def setUpModule():
    island.enter()
    servers.serve(7, servers.echo)


class Addresses(GateTest):
    def test_a_name_is_as_public_as_its_addresses(self):
        gate = self.gate(egress("a", "*.test:7", "localhost:7"))
        kinds = [gate.ask(name)[0] for name in ("public.test", "web.test", "six.test", "localhost")]
        self.assertEqual(kinds, [rig.PUBLIC_ANSWER] + [rig.ANSWER] * 3)
        self.assertEqual(gate.rules("connect"), [])

    def test_where_no_private_address_is_open_nothing_need_be_asked(self):
        gate = self.gate(egress("a", "*.test:7"), private=[])
        island.queries.clear()
        self.assertEqual((gate.ask("web.test")[0], island.queries), (rig.PUBLIC_ANSWER, []))
        self.assert_reset(gate, gate.open("web.test", 7), "private-address")

    def test_a_relay_of_version_1_is_given_an_address_that_outlasts_its_gate(self):
        first, resumed = (self.gate(egress("a", "web.test:7"), version=1, private=[]) for _ in "12")
        kind, payload = first.ask("web.test")
        address = payload.partition(b"\0")[0].decode()
        self.assertEqual((kind, ipaddress.ip_address(address).is_global), (rig.ANSWER, True))
        self.assert_reset(resumed, resumed.open(address, 7), "private-address")
        self.assertEqual(resumed.events[-1]["host"], "web.test")


class Records(GateTest):
    def test_srv_and_txt_of_a_granted_name(self):
        gate = self.gate(egress("a", "db.test:27017"))
        for name, kind in (("_mongodb._tcp.db.test", island.SRV), ("DB.test", island.TXT)):
            records = island.records_for(name, kind)
            wanted = b"".join(struct.pack("<H", len(data)) + data for data in records)
            self.assertEqual(gate.ask(name, kind), (rig.RECORDS, b"\0\0" + wanted))
        self.assertEqual([event["detail"] for event in gate.events], ["SRV", "TXT"])

    def test_no_other_name_reaches_the_resolver(self):
        gate = self.gate(egress("a", "db.test:27017"))
        island.queries.clear()
        for name, kind in (
            ("leak.test", island.TXT),
            ("_leak._tcp.db.test", island.TXT),
            ("_mongodb._tcp.leak.test", island.SRV),
            ("_mongodb._leak.db.test", island.SRV),
            ("_a._tcp._leak._tcp.db.test", island.SRV),
            ("_longer-than-any-service._tcp.db.test", island.SRV),
        ):
            self.assertEqual(gate.ask(name, kind), NO_SUCH_NAME)
        gate.revoke("a")
        self.assertEqual(gate.ask("db.test", island.TXT), NO_SUCH_NAME)
        self.assertEqual((island.queries, len(gate.rules())), ([], 7))

    def test_queries_keep_to_the_rate_and_are_on_record(self):
        limited = self.gate(egress("a", "*.test:7", rate_count=1, rate_period_ms=3_600_000))
        unrecorded = self.gate(egress("a", "*.test:7"), refuse=["resolve"])
        island.queries.clear()
        limited.ask("first.test", island.TXT)
        for gate in (limited, unrecorded):
            self.assertEqual(gate.ask("second.test", island.TXT), FAILURE)
            self.assertEqual(gate.lookup("third.test"), [7])
        self.assertEqual(island.queries, ["first.test"])

    def test_another_type_breaks_the_link(self):
        gate = self.gate(egress("a", "db.test:27017"), status=1)
        gate.send(rig.QUERY, 0, b"\xff\0db.test")
        self.assertIn("broke", gate.outcomes.get(timeout=island.PATIENCE)["error"])
