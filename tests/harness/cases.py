"""End-to-end cases: reads a .case file, runs its commands in one shell, compares the results."""

import itertools
import os
import shlex
from dataclasses import dataclass, field

import pytest

from . import REPO, lab, traits
from .process import succeeded

SKIP_STATUS = 77
TRAITS = {"quick", "sanitize", "slow", "alone", "root", "needs", "timeout", "image"}


@dataclass
class Step:
    line: int
    command: str
    status: int = 0
    exact: list = field(default_factory=list)
    mentions: list = field(default_factory=list)  # (stream, text, whether it must be there)

    def faults(self, status, out, err):
        streams = {"stdout": out, "stderr": err}
        if status != self.status:
            yield f"exit status {status}, expected {self.status}"
        if self.exact and out.splitlines() != self.exact:
            yield "expected stdout:\n" + "\n".join(self.exact)
        for stream, text, wanted in self.mentions:
            if (text in streams[stream]) != wanted:
                yield f"{stream} {'lacks' if wanted else 'holds'}: {text}"
        if "Sanitizer" in err or "runtime error:" in err:
            yield "a sanitizer reported a fault"


# The lab also hides QEMU from such a case. A host with a KVM of its own can't, and has only this.
NO_RUN_ON_QEMU = Step(
    0, """! grep -rlsF --include='*.jsonl' '"monitor":"qemu"' "$step_records/../state" | grep ."""
)

MENTIONS = {
    "~": ("stdout", True),
    "-~": ("stdout", False),
    "!": ("stderr", True),
    "-!": ("stderr", False),
}


class CaseFile(pytest.File):
    def collect(self):
        self.steps, self.roles, self.outside, self.file_name = [], [], [], None
        self.monitors = []
        for number, line in enumerate(self.path.read_text().split("\n"), 1):
            if line and not line.startswith("#"):
                try:
                    self.read_line(number, line)
                except (ValueError, IndexError) as problem:
                    raise self.CollectError(f"{self.path}:{number}: {problem}") from None
        if not self.steps:
            raise self.CollectError(f"{self.path}: a case needs a command")
        if self.monitors and not self.roles:
            raise self.CollectError(f"{self.path}: @monitor is for a case with @kvm")
        return list(self.under_kvm()) if self.roles else [Case.from_parent(self, name="case")]

    def under_kvm(self):
        """One test for each setting, monitor and role. All but the first of each are slow, except
        that no monitor is slow that the case names."""
        settings = [None] if self.config.option.kvm_here else lab.SETTINGS
        monitors, usual = self.monitors or lab.MONITORS, self.monitors or lab.MONITORS[:1]
        for setting, monitor, role in itertools.product(settings, monitors, self.roles):
            name = f"{role}-{setting.name if setting else 'here'}"
            name += "" if monitor == "qemu" else f"-{monitor}"
            case = KvmCase.from_parent(self, name=name, role=role, setting=setting, monitor=monitor)
            if setting:
                case.add_marker(pytest.mark.xdist_group(setting.name))
                if role != self.roles[0] or not setting.is_default or monitor not in usual:
                    case.add_marker("slow")
            yield case

    def read_line(self, number, line):
        mark, _, text = line.partition(" ")
        if mark == "@file":
            self.file_name = shlex.quote(text)
            command = f'mkdir -p "$(dirname {self.file_name})" && : >{self.file_name}'
            self.steps.append(Step(number, command))
        elif mark == "|" and self.file_name:
            self.steps[-1].command += f"\nprintf '%s\\n' {shlex.quote(text)} >>{self.file_name}"
        elif mark == "@kvm" and set(text.split()) <= set(lab.ACCOUNTS):
            self.roles = text.split()
        elif mark == "@monitor" and text and set(text.split()) <= set(lab.MONITORS):
            self.monitors = text.split()
        elif mark == "@outside":
            self.outside.append(text)
        elif mark.startswith("@") and mark[1:] in TRAITS:
            self.add_marker(getattr(pytest.mark, mark[1:]).with_args(*text.split()))
        elif mark == "$":
            self.file_name = None
            self.steps.append(Step(number, text))
        elif mark == ">":
            self.steps[-1].command += "\n" + text
        elif mark == "?":
            self.steps[-1].status = int(text)
        elif mark == "=":
            self.steps[-1].exact.append(text)
        elif mark in MENTIONS:
            stream, wanted = MENTIONS[mark]
            self.steps[-1].mentions.append((stream, text, wanted))
        else:
            raise ValueError(f"a line can't start with {mark!r}")


class Case(traits.ProgramTest):
    @property
    def steps(self):
        return self.parent.steps

    def write_script(self):
        lines = ["set -o pipefail", "step_records=$(cd ../records && pwd)"]
        lines += [f'skip() {{ echo "$*" >"$step_records/skip"; exit {SKIP_STATUS}; }}']
        lines += [path.read_text() for path in self.path.parent.glob("prelude.sh")]
        for index, step in enumerate(self.steps):
            record = f'"$step_records"/{index}'
            lines += [
                f"{{ {step.command}\n}} >{record}.out 2>{record}.err",
                f"step_status=$?; echo $step_status >{record}.status",
                f"[ $step_status = {step.status} ] || exit",
            ]
        (self.place.records / "script").write_text("\n".join(lines) + "\n")

    def execute(self):
        """Leaves the steps' records in the place. Returns the shell's status and output."""
        return self.place.run(["bash", self.place.records / "script"], traits.timeout(self))

    def recorded(self, name):
        path = self.place.records / name
        return path.read_text(errors="replace") if path.exists() else ""

    def runtest(self):
        self.write_script()
        status, shell_output = self.execute()
        if status == SKIP_STATUS and self.recorded("skip"):
            pytest.skip(self.recorded("skip").strip())
        for index, step in enumerate(self.steps):
            out, err, code = (self.recorded(f"{index}.{kind}") for kind in ("out", "err", "status"))
            if code:
                faults = list(step.faults(int(code), out, err))
            else:
                faults = ["timed out" if status is None else f"the shell ended: {shell_output}"]
            if faults:
                report = [f"{self.path.relative_to(REPO)}:{step.line}: $ {step.command}", *faults]
                report += [f"--- stdout\n{out[-3000:]}", f"--- stderr\n{err[-3000:]}"]
                pytest.fail("\n".join(report), pytrace=False)


class KvmCase(Case):
    """Runs in the lab of its setting, or with none on this host's own KVM."""

    def __init__(self, role, setting, monitor, **arguments):
        super().__init__(**arguments)
        self.role, self.setting, self.monitor = role, setting, monitor

    @property
    def steps(self):
        return self.parent.steps + ([] if self.monitor == "qemu" else [NO_RUN_ON_QEMU])

    def setup(self):
        if self.setting:
            if reason := lab.reason_to_skip():
                pytest.skip(reason)
        elif (self.role == "root") != (os.geteuid() == 0):
            pytest.skip("needs root" if self.role == "root" else "needs an ordinary user")

    def execute(self):
        for command in self.parent.outside:
            succeeded(*self.place.run(["bash", "-ec", command], lab.PREPARATION_SECONDS))
        # QEMU needs no choosing. The commands above may have emulated a guest with it.
        if self.monitor != "qemu":
            choose = ["hutch", "trust", "monitor", self.monitor]
            succeeded(*self.place.run(choose, lab.PREPARATION_SECONDS))
        if not self.setting:
            return super().execute()
        machine = self.labs.get(self.setting, self.place)
        return machine.run(self.place, self.role, traits.timeout(self), self.monitor == "qemu")
