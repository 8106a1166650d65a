"""What the supervisor and the worker do with a client's connection, in a real run."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from frames import CUT, DONE, EXEC, SIGNAL, STDOUT, frame

pytestmark = [pytest.mark.image("driven"), pytest.mark.sanitize]

REFUSED, LIMIT = 1, 2


def call(address, data):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(120)
    connection.connect(address)
    connection.sendall(data)
    return connection


def next_frame(connection):
    head = connection.recv(8, socket.MSG_WAITALL)
    return head[0], connection.recv(int.from_bytes(head[4:], "little"), socket.MSG_WAITALL)


def cut(connection):
    kind, payload = next_frame(connection)
    return kind == CUT and payload[0]


def test_a_client_that_breaks_the_rules_costs_only_its_own_call():
    command = ["hutch", "run", "driven.hutch", "--emulate", "--result", "result.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        listed = json.loads(subprocess.check_output(["hutch", "ps", "--format=json"]))
        folder = os.open(os.path.dirname(listed["runs"][0]["calls"]), os.O_PATH)
        address = f"/proc/self/fd/{folder}/calls-1"
        sleep = frame(EXEC, b"asleep\0a600\0")

        for request in [
            frame(SIGNAL, 9),
            frame(EXEC),
            frame(EXEC, b"aid"),
            sleep[:4] + b"\0\0\0\1",
        ]:
            assert cut(call(address, request)) == REFUSED

        # A second request would not be on record.
        with call(address, sleep + frame(EXEC, b"atouch\0asmuggled\0")) as connection:
            assert cut(connection) == REFUSED

        # Neither a silent caller nor half a request keeps another waiting.
        echo = frame(EXEC, b"ash\0a-c\0als; echo done\0")
        with call(address, b""), call(address, echo[:11]) as halting:
            with call(address, echo) as connection:
                assert next_frame(connection) == (STDOUT, b"done\n")
            halting.sendall(echo[11:])
            assert next_frame(halting) == (STDOUT, b"done\n")

        sample = Path(os.environ["REPO"], "tests/samples/calls-1")
        with call(address, (sample / "client").read_bytes()) as connection:
            replies = (sample / "executor").read_bytes()
            assert connection.makefile("rb").read(len(replies)) == replies

        waiting = [call(address, sleep) for _ in range(64)]
        assert cut(call(address, sleep)) == LIMIT
        waiting[0].sendall(frame(SIGNAL, 9))
        assert next_frame(waiting[0]) == (DONE, (137).to_bytes(4, "little"))
        run.stdout.close()
    log = Path(json.loads(Path("result.json").read_text())["audit"]["path"]).read_text()
    assert (run.returncode, log.count('"event":"call"'), "touch" in log) == (0, 69, False)
