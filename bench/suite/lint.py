"""What linting costs, in processor time: a recipe, and a spec with ever more entries."""

import os
import shutil
from functools import partial
from pathlib import Path

from .measure import HUTCH, REPO, Bench, Comparison, interleave


def processor_ms(*command: str | Path) -> float:
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return 1000 * float(usage.ru_utime + usage.ru_stime)


def spec_with(folder: Path, entries: int) -> Path:
    lines = ["hutch: 1", "name: many", "command: [program]", "files:"]
    for number in range(entries):
        (folder / f"{number}.txt").touch()
        lines.append(f"  - {{from: {number}.txt, to: /app/{number}.txt}}")
    path = folder / f"{entries}.yaml"
    path.write_text("\n".join(lines))
    return path


def compare(bench: Bench) -> list[Comparison]:
    lint = partial(processor_ms, HUTCH, "lint")
    samples = interleave(
        bench.rounds,
        {
            "recipe": partial(lint, REPO / "recipes/agent"),
            "true": partial(processor_ms, shutil.which("true") or "/bin/true"),
            "many": partial(lint, spec_with(bench.work, 10_000)),
            "few": partial(lint, spec_with(bench.work, 1_000)),
        },
    )
    return [
        Comparison("lint, the agent recipe", "true", "ms", samples["recipe"], samples["true"]),
        Comparison("lint, 10,000 files", "1,000 files", "ms", samples["many"], samples["few"]),
    ]
