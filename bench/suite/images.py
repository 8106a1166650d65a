"""hutch's side of a benchmark: images, and runs of them."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .measure import HUTCH, REPO, Bench, output


@dataclass(frozen=True)
class Image:
    path: Path
    run: list[str | Path]  # the command that runs it

    def on(self, monitor: str) -> list[str | Path]:
        return [*self.run, "--monitor", monitor]

    def blob(self, role: str) -> Path:
        def locate(descriptor: dict[str, Any]) -> Path:
            return self.path / "blobs" / str(descriptor["digest"]).replace(":", "/")

        index = json.loads((self.path / "index.json").read_text())
        manifest = json.loads(locate(index["manifests"][0]).read_text())
        blobs = [manifest["config"], *manifest["layers"]]
        return next(locate(blob) for blob in blobs if f".{role}." in blob["mediaType"])


def build(bench: Bench, spec: str | Path) -> Image:
    """SPEC is a folder, from the top of the checkout, which is left as it is."""
    folder = bench.work / Path(spec).name
    image = find(bench, folder.name)
    shutil.copytree(REPO / spec, folder, ignore=shutil.ignore_patterns("*.hutch"))
    output([HUTCH, "build", folder, "-o", image.path])
    return image


def find(bench: Bench, name: str) -> Image:
    """What build() made of the folder of that name."""
    path = bench.work / f"{name}.hutch"
    return Image(path, [HUTCH, "run", path, *([] if bench.has_kvm else ["--emulate"])])


def spans(result: Path) -> dict[str, float]:
    """The milliseconds in a run's --result, by phase."""
    measured = json.loads(result.read_text())["measured_by_host"]
    phases = ["total", "verify", "prepare", "boot", "application"]
    return {phase: float(measured[f"{phase}_ms"]) for phase in phases}
