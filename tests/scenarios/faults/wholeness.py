"""What it means for each thing that hutch stores to be whole, judged without hutch's own code."""

import base64
import hashlib
import json
import os
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

SCRATCH = ".hutch-"
UNFINISHED = ".work/"  # in the cache, where nothing reads such a folder
OF_A_RUN = "state/hutch/runs/"  # which only a live run reads


def files(disk):
    """The digest of each file by its path. Disks are large and sparse, and judged otherwise."""
    found = {}
    for folder, _, names in os.walk(disk.folder):
        for path in (Path(folder, name) for name in names):
            if path.is_file() and not path.is_symlink():
                content = b"" if path.suffix in (".disk", ".erofs") else path.read_bytes()
                found[str(path.relative_to(disk.folder))] = hashlib.sha256(content).hexdigest()
    return found


def litter(disk):
    """What a command left among the user's own files."""
    found = [*disk.folder.glob(f"work/**/{SCRATCH}*"), *disk.folder.glob(f"config/**/{SCRATCH}*")]
    return [*found, *disk.folder.glob("tmp/*")]


def blob_flaws(disk, path, found):
    if re.fullmatch("[0-9a-f]{64}", Path(path).name) and found[path] != Path(path).name:
        yield "its content is not what its name says"


def image_flaws(disk, path, found):
    image = Path(path).parent
    if f"{image}/oci-layout" not in found:
        yield "it has no oci-layout"
    wanted = json.loads((disk.folder / path).read_text())["manifests"]
    for descriptor in wanted:
        blob = f"{image}/blobs/{descriptor['digest'].replace(':', '/')}"
        if blob not in found:
            yield f"it lacks {blob}"
        elif "manifest" in descriptor["mediaType"]:
            manifest = json.loads((disk.folder / blob).read_text())
            wanted += [manifest["config"], *manifest["layers"]]


def key_flaws(disk, path, found):
    def decode(file):
        return base64.b64decode(file.read_text().splitlines()[1])

    secret, public = disk.folder / path, (disk.folder / path).with_suffix(".pub")
    if len(decode(secret)) != 158 or secret.stat().st_mode & 0o077:
        yield "it is no secret key"
    if not public.exists():
        yield "it has no public half yet"
    elif decode(public)[10:] != decode(secret)[94:126]:
        yield "its public half is another key's"


def volume_flaws(disk, path, found):
    """The guest's next mount replays the journal, so this does too."""
    check = 'cp "$0" "$1" && e2fsck -p -E journal_only "$1" && e2fsck -fn "$1"'
    copy = disk.aside / "volume"
    if subprocess.run(
        ["sh", "-c", check, disk.folder / path, copy], capture_output=True
    ).returncode:
        yield "e2fsck finds faults"


def json_flaws(disk, path, found):
    try:
        json.loads((disk.folder / path).read_text())
    except ValueError:
        yield "it is no JSON"


JUDGES = {
    "*/sha256/*": blob_flaws,
    "*/index.json": image_flaws,
    "*.key": key_flaws,
    "*.disk": volume_flaws,
    "*.json": json_flaws,
}


def log_flaws(disk):
    """Only hutch has the sweep that ends a dead run's log."""
    if not any(disk.folder.glob("state/hutch/audit/*")):
        return []
    logs = json.loads(disk.run("hutch audit verify --format json").stdout)["logs"]
    return [f"a log is {log['state']}" for log in logs if log["state"] not in ("ended", "crashed")]


def flaws(disk, found):
    return {
        f"{path}: {flaw}"
        for path in found
        for pattern, judge in JUDGES.items()
        if fnmatch(path, pattern) and not any(p in path for p in (SCRATCH, UNFINISHED, OF_A_RUN))
        for flaw in judge(disk, path, found)
    } | set(log_flaws(disk))
