"""What a run asks of its host: few syncs, room under `ulimit`, and the programs that it had."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.process import child_of
from live import Live, hutch, need, shell, twofold

pytestmark = pytest.mark.image("busybox", "data", "twofold")


@pytest.mark.needs("strace")
def test_many_outputs_share_their_syncs_and_get_their_names_in_between():
    with twofold("many") as run:
        run.python("for i in range(2000): open(f'/out/{i}', 'w').write('x')")
        words = [
            "strace",
            "-etrace=/sync,linkat",
            "-ocalls",
            f"-p{child_of(run.pid, 'hutch-worker')}",
        ]
        with subprocess.Popen(words, stderr=subprocess.PIPE) as tracer:
            tracer.stderr.readline()
            assert run.end()["measured_by_host"]["output_entries"] == 2000
    calls = [
        line.partition("(")[0] for line in Path("calls").read_text().splitlines() if "(" in line
    ]
    assert calls == ["syncfs", *["linkat"] * 2000, "syncfs"]
    assert len(os.listdir("out")) == 2000


def test_outputs_come_back_in_batches_where_few_files_may_be_open():
    with twofold("batches", before=["prlimit", "--nofile=256"]) as run:
        run.python(
            "for i in range(500): os.mkdir(f'/out/{i}'); open(f'/out/{i}/f', 'w').write(str(i))"
        )
        assert run.end()["status"] == 0, run.errors()
    assert all(Path(f"out/{i}/f").read_text() == str(i) for i in range(500))


@pytest.mark.parametrize(
    ("limit", "flag"),
    [("--nofile=32", "-n"), ("--fsize=1000000", "-f"), ("--fsize=50000000", "-f")],
)
def test_a_low_ulimit_is_named(limit, flag):
    keep = ["run", "data.hutch", "--band=keep", "--bind=disk=disk", "--", "true"]
    Live("first", *keep).end()
    with Live("limited", *keep, before=["prlimit", limit]) as run:
        assert run.result()["ending"] == "refused"
    assert f"`ulimit {flag}`" in run.errors()


def test_a_folder_as_stdin_never_reaches_the_worker():
    done = hutch("run", "--emulate", "busybox.hutch", "--", "true", stdin=os.open(".", os.O_RDONLY))
    assert (done.returncode, "stdin is a folder" in done.stderr) == (125, True)


def test_an_upgrade_does_not_reach_a_run():
    installed = Path(shutil.which("qemu-system-x86_64")).resolve().parent.parent
    programs = Path(shutil.which("hutch-launch")).resolve().parent
    shutil.copytree(programs, "prefix/bin")
    shutil.copy(installed / "bin/qemu-system-x86_64", "prefix/bin")
    Path("prefix/share/qemu").mkdir(parents=True)
    for name in "qboot.rom", "pvh.bin":
        shutil.copy(installed / "share/qemu" / name, "prefix/share/qemu")
    for module in installed.glob("lib/*/qemu/accel-tcg-x86_64.so"):
        copy = "prefix" / module.relative_to(installed)
        copy.parent.mkdir(parents=True)
        shutil.copy(module, copy)

    with shell(
        "old", before=["env", f"PATH={Path('prefix/bin').resolve()}:{os.environ['PATH']}"]
    ) as run:
        assert "prefix" in os.readlink(f"/proc/{child_of(run.pid, 'qemu')}/exe")
        for file in [path for path in Path("prefix").rglob("*") if path.is_file()]:
            file.unlink()
            file.write_text("an upgrade")
        run.ask("step=1; echo set")
        checkpoint = need("checkpoint", "old")
        run.ask("step=2; echo set")
        need("rollback", "old", checkpoint)
        assert run.ask("echo $step") == "1"


def test_each_process_has_a_cgroup_of_its_own():
    with twofold("apart") as run:
        pids = [child_of(run.pid, name) for name in ("qemu", "hutch-worker", "hutch-gate")]
        groups = [Path(f"/proc/{pid}/cgroup").read_text() for pid in (run.pid, *pids)]
    if "weaker fallback" in run.errors():
        pytest.skip("this user has no cgroups")
    assert len(set(groups)) == 4
