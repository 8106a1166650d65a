"""usage: judge.py ROUNDS PATIENCE ARGUMENT...

Starts `hutch run ARGUMENT...` on the image of rounds.c, and checkpoints it and rolls it back ROUNDS
times. It fails if anything is lost, or stands still for PATIENCE seconds.
"""

import os
import subprocess
import sys
import time
from collections import namedtuple

RECORD_SIZE = 1024
ECHO_SIZE = 512
FILLER = bytes(range(256)) * (RECORD_SIZE // 256 + 1)
NAME = "rounds"

Record = namedtuple("Record", "number epoch first_timer second_timer disk")
Checkpoint = namedtuple("Checkpoint", "id last_record stdin")


class Guest:
    """Its stdout and stderr are files, so that it need never wait for the judge."""

    def __init__(self, patience, arguments):
        self.patience, self.last, self.records, self.echoed = patience, None, 0, 0
        with open("stdout", "wb") as stdout, open("stderr", "wb") as stderr:
            command = ["hutch", "run", "--name", NAME, *arguments]
            self.run = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
            )
        self.stdout, self.stderr = os.open("stdout", os.O_RDONLY), os.open("stderr", os.O_RDONLY)

    def need(self, holds, otherwise):
        if not holds:
            with open("stderr", errors="replace") as stderr:
                sys.exit(f"{stderr.read()[-2500:]}\njudge: {otherwise}, after {self.last}")

    def deadline(self):
        return time.monotonic() + self.patience

    def read(self, stream, size, deadline, awaited):
        found = os.read(stream, size)
        while len(found) < size:
            self.need(self.run.poll() is None, f"the run ended with {self.run.returncode}")
            self.need(time.monotonic() < deadline, f"waited in vain for {awaited}")
            time.sleep(0.1)
            found += os.read(stream, size - len(found))
        return found

    def read_record(self, deadline, awaited):
        data = self.read(self.stdout, RECORD_SIZE, deadline, awaited)
        *fields, filler = data.split(b" ", len(Record._fields))
        self.need(fields and all(map(bytes.isdigit, fields)), "stdout lost a byte")
        record = Record(*map(int, fields))
        start = (record.number + RECORD_SIZE - len(filler)) % 256
        self.need(filler == FILLER[start : start + len(filler)], "stdout lost a byte")
        self.records += 1
        return record

    def follow(self, is_reached, awaited):
        """Reads consecutive records, up to the first that is_reached. Returns the one before."""
        deadline = self.deadline()
        while True:
            before, self.last = self.last, self.read_record(deadline, awaited)
            if is_reached(before, self.last):
                return before
            self.need(self.last.number == before.number + 1, f"stdout skipped from {before}")

    def await_progress(self):
        """A count that has risen twice has had a whole turn since now."""
        start = self.last
        for field in ("first_timer", "second_timer", "disk"):
            goal = getattr(start, field) + 2
            if getattr(self.last, field) < goal:
                self.go_on_until(lambda r, f=field, goal=goal: getattr(r, f) >= goal, field)

    def go_on_until(self, holds, awaited):
        return self.follow(lambda old, new: new.number == old.number + 1 and holds(new), awaited)

    def send(self, size):
        text = os.urandom(size // 2).hex().encode()
        self.run.stdin.write(text)
        return text

    def await_echo(self, text, replayable=b""):
        """The echo may follow one piece of `replayable`, which the application had read."""
        deadline = self.deadline()
        found = self.read(self.stderr, len(text), deadline, "the echo")
        if found != text and found[:ECHO_SIZE] in replayable:
            found = found[ECHO_SIZE:] + self.read(self.stderr, ECHO_SIZE, deadline, "the echo")
        self.need(found == text, "the echo differs")
        self.echoed += len(text)

    def command(self, *words):
        done = subprocess.run(["hutch", *words], stdout=subprocess.PIPE, text=True)
        self.need(done.returncode == 0, f"`{words[0]}` failed")
        return done.stdout.strip()

    def start(self):
        self.last = self.read_record(self.deadline(), "the first record")
        self.need(self.last.number == 0, "stdout lost its start")
        os.lseek(self.stderr, 0, os.SEEK_END)  # past the launcher's warnings
        self.await_progress()

    def checkpoint(self):
        """The guest is saved while it still has stdin to read, and must go on to read it all."""
        epoch, text = self.last.epoch, self.send(6 * ECHO_SIZE)
        made = self.command("checkpoint", NAME)
        last_record = self.go_on_until(lambda record: record.epoch > epoch, "the clock to be set")
        self.await_progress()
        self.await_echo(text)
        return Checkpoint(made, last_record, text)

    def roll_back(self, checkpoint):
        """The last record of the checkpoint's epoch comes again, if it was not yet written then."""
        self.command("rollback", NAME, checkpoint.id)
        self.follow(lambda old, new: new.number <= old.number, "stdout to go back")
        saved = checkpoint.last_record
        if self.last.epoch == saved.epoch:
            self.need(self.last.number == saved.number, f"stdout did not go back to {saved}")
            self.go_on_until(lambda record: record.epoch > saved.epoch, "the clock to be set")
        self.need(self.last.number == saved.number + 1, f"stdout did not go back to {saved}")
        text = self.send(2 * ECHO_SIZE)
        self.await_progress()
        self.await_echo(text, checkpoint.stdin)


def main(rounds, patience, *arguments):
    guest, checkpoints, began = Guest(int(patience), arguments), [], time.monotonic()
    try:
        guest.start()
        for number in range(1, int(rounds) + 1):
            checkpoints.append(guest.checkpoint())
            if number % 5 == 0:
                checkpoints.pop()  # so that some rounds go further back
            guest.roll_back(checkpoints[-1])
            print(f"round {number} at {time.monotonic() - began:.0f} s", file=sys.stderr)
        guest.run.stdin.close()
        guest.need(guest.run.wait(guest.patience) == 0, "the run failed at its end")
    finally:
        guest.run.terminate()
        guest.run.wait()
    print(f"{guest.records} records, {guest.echoed} bytes echoed, {guest.last}", file=sys.stderr)
    print(f"nothing lost in {number} rounds")


if __name__ == "__main__":
    main(*sys.argv[1:])
