"""Packages in ./site, as pip's and npm's indexes would serve them at https://web.test."""

import io
import json
import tarfile
import zipfile
from pathlib import Path


def publish_wheel():
    """The project `tool`, under /simple, with the command `py-tool`."""
    wheel = Path("site/simple/tool/tool-1-py3-none-any.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    wheel.with_name("index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tool.py", "def main(): print('from pip')")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: tool\nVersion: 1",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
            "entry_points.txt": "[console_scripts]\npy-tool = tool:main",
            "RECORD": "",
        }.items():
            archive.writestr(f"tool-1.dist-info/{name}", text)


def publish_tarball():
    """The package `tool`, with the command `js-tool`."""
    manifest = {"name": "tool", "version": "1.0.0", "bin": {"js-tool": "tool.js"}}
    files = {
        "package.json": json.dumps(manifest),
        "tool.js": "#!/usr/bin/env node\nconsole.log('from npm')",
    }
    Path("site").mkdir(exist_ok=True)
    with tarfile.open("site/tool.tgz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    versions = {"1.0.0": manifest | {"dist": {"tarball": "https://web.test/tool.tgz"}}}
    listing = {"name": "tool", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    Path("site/tool").write_text(json.dumps(listing))
