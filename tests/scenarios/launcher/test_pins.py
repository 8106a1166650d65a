"""In the worker's jail, nothing on the way to hutch's own folders or to .git can change."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness.process import child_of
from live import shell

pytestmark = [pytest.mark.image("data"), pytest.mark.root]

# With more rights than a worker has, but the same mounts. Prints what could be changed.
TRY = """
import ctypes, os, sys
assert ctypes.CDLL(None).setns(os.open(f"/proc/{sys.argv[1]}/ns/mnt", os.O_RDONLY), 0) == 0
os.chdir("/3")
for path in sys.argv[2:]:
    try:
        os.mkdir(path) if path.endswith("/new") else os.rename(path, path + ".moved")
        print(path)
    except OSError:
        pass
"""


def test_a_worker_can_change_only_what_is_not_reserved():
    for folder in "dotfiles/config", "dotfiles/other", ".git/hooks":
        Path("home", folder).mkdir(parents=True)
    Path("home/.config").symlink_to("dotfiles/config")
    home = ["env", f"HOME={os.getcwd()}/home"]
    kept = [".config", "dotfiles", "dotfiles/config", "dotfiles/config/hutch", ".local/state"]
    kept += ["dotfiles/config/hutch/new", ".local/state/hutch/new", ".git", ".git/hooks/new"]
    free = ["dotfiles/other", "dotfiles/config/new", ".local/new"]
    with shell("job", "--band=write", "--bind=out=home", image="data.hutch", before=home) as run:
        worker = str(child_of(run.pid, "hutch-worker"))
        changed = subprocess.check_output([sys.executable, "-c", TRY, worker, *kept, *free])
    assert changed.decode().split() == free
