"""A kept checkpoint resumes whatever has happened since, and without what was revoked."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from live import STATE, Live, hutch, need, shell

pytestmark = pytest.mark.image("data")

BOTH = ["--band=both", "--bind=out=out", "--bind=disk=journal"]


def start(name, image="data.hutch"):
    hutch("volume", "remove", "journal")
    run = shell(name, *BOTH, image=image)
    assert run.ask("echo then >/disk/notes; sync; echo ok") == "ok"
    return run


def read_notes(checkpoint):
    with Live("again", "resume", checkpoint, "--bind=out=out") as run:
        notes = run.ask("dd if=/disk/notes iflag=direct bs=4096 2>/dev/null")
        assert run.end()["status"] == 0
    return notes, re.findall(r"the new volume (\S+)", run.errors())


def stored(volume):
    flags = ["--band=keep", f"--bind=disk={volume}"]
    return need("run", "--emulate", "data.hutch", *flags, "--", "cat", "/disk/notes")


def test_a_volume_that_is_in_use_has_changed_or_is_gone_gives_way_to_a_copy():
    with start("going") as run:
        checkpoint = need("checkpoint", "going", "--keep")
        assert run.ask("echo later >/disk/notes; sync; echo ok") == "ok"
        while_in_use = read_notes(checkpoint)
        run.end()
    once_changed = read_notes(checkpoint)
    assert stored("journal") == "later"
    need("volume", "remove", "journal")
    for notes, (copy,) in while_in_use, once_changed, read_notes(checkpoint):
        assert (notes, stored(copy)) == ("then", "then")


def test_a_volume_that_is_as_it_was_is_used_itself():
    with start("paused"):
        checkpoint = need("checkpoint", "paused", "--stop")
    assert read_notes(checkpoint) == ("then", [])


def test_a_resume_that_is_refused_leaves_no_copy():
    with start("refused") as run:
        checkpoint = need("checkpoint", "refused", "--keep")
        run.end()
    before = need("volume", "list")
    for flags in ["--bind=out=out", "--tty"], ["--bind=out=/dev/null/out"]:
        done = hutch("resume", "--emulate", checkpoint, *flags)
        assert (done.returncode, need("volume", "list")) == (125, before)


@pytest.mark.parametrize("form", ["folder", "archive"])
def test_its_image_is_kept_even_if_that_went_before_it_was_made(form, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    shutil.copytree("data.hutch", "brief.hutch")
    if form == "archive":
        need("export", "brief.hutch", "--as", "archive", "-o", "brief.tar.zst")
    with start("orphan", "brief.hutch" if form == "folder" else "brief.tar.zst"):
        subprocess.run(["rm", "-rf", "brief.hutch", "brief.tar.zst"], check=True)
        checkpoint = need("checkpoint", "orphan", "--stop")
    need("gc", "--unused", "0s")
    assert read_notes(checkpoint) == ("then", [])
    need("checkpoint", "--remove", checkpoint)
    assert not list((STATE / "checkpoints").glob(f"{checkpoint}*"))


def test_a_grant_that_was_revoked_after_it_stays_revoked():
    with start("narrowed") as run:
        assert run.ask("echo secret >/out/leak; echo ok") == "ok"
        checkpoint = need("checkpoint", "narrowed", "--keep")
        need("revoke", "narrowed", "out")
    for command in (
        ["resume", checkpoint],
        ["run", "data.hutch", f"--from={checkpoint}", "--band=both", "--bind=disk=journal"],
    ):
        done = hutch(*command, "--emulate", "--bind=out=out")
        assert (done.returncode, "grant out" in done.stderr) == (125, True), done.stderr
    with Live("lacking", "resume", checkpoint) as run:
        assert run.ask("cat /out/leak") == "secret"
        run.end()
    assert not Path("out/leak").exists()


def test_what_a_release_kept_beside_a_checkpoint_is_read():
    with start("sampled"):
        checkpoint = need("checkpoint", "sampled", "--stop")
    kept = STATE / f"checkpoints/{checkpoint}.kept-1"
    shutil.rmtree(kept)
    shutil.copytree(Path(os.environ["REPO"], "tests/samples/checkpoint.kept-1"), kept)
    assert "for good" in hutch("resume", "--emulate", checkpoint, "--bind=out=out").stderr
    assert f"{checkpoint}.kept-1/image" in hutch("resume", "--emulate", checkpoint).stderr


def test_so_does_one_that_a_resumed_run_lost():
    with start("earlier"):
        checkpoint = need("checkpoint", "earlier", "--stop")
    with Live("later", "resume", checkpoint, "--bind=out=out") as run:
        assert run.ask("echo on") == "on"
        need("revoke", "later", "out")
    assert "for good" in hutch("resume", "--emulate", checkpoint, "--bind=out=out").stderr
