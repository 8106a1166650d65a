"""A second user's first build of a changed Python spec, with `--reuse` and without.

Each starts with an empty cache, and downloads what it needs. One round, which compiles a kernel.
"""

import os
import shutil
from pathlib import Path

from .builds import new_folder, settled_ms
from .measure import HUTCH, REPO, Bench, Command, Comparison, output


def compare(bench: Bench) -> list[Comparison]:
    spec = Path(shutil.copytree(REPO / "recipes/python", bench.work / "python"))
    donor = bench.work / "donor.hutch"
    output([HUTCH, "build", spec, "-o", donor])
    builder = output([HUTCH, "key", "show"])
    (bench.work / "builder.pub").write_text(builder)
    with (spec / "hello.py").open("a") as source:
        source.write("print()\n")
    digests: set[str] = set()

    def build(*options: str | Path) -> float:
        home = new_folder(bench.work)
        env = os.environ | {f"XDG_{kind}_HOME": str(home) for kind in ("CONFIG", "STATE", "CACHE")}
        output([HUTCH, "trust", "add", bench.work / "builder.pub"], env=env)
        output([HUTCH, "trust", "require", "1"], env=env)
        command: Command = [HUTCH, "build", spec, "-o", home / "image", "--locked", *options]
        return settled_ms(lambda: digests.add(output(command, env=env)))

    row = Comparison("a newcomer's first build, with --reuse", "without it")
    row.ours, row.theirs = [build("--reuse", donor)], [build()]
    if len(digests) != 1:
        raise SystemExit(f"the two builds differ: {sorted(digests)}")
    return [row]
