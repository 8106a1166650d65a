"""Says what suits this Python: its tags, best first, and those lines of /in/markers that hold.

From /in/lock.toml, if that is there, it also writes a requirements file.
"""

from __future__ import annotations

import platform
from pathlib import Path

from pip._internal.utils.compatibility_tags import get_supported
from pip_common import holds, refuse, write_report
from pip_lock import convert


def judge(marker: str) -> bool:
    try:
        return holds(marker)
    except (ValueError, KeyError) as error:
        refuse(
            f"pip can't judge the marker {marker}: {str(error).splitlines()[0]}",
            "write the file again with its tool",
        )


tags = get_supported()
write_report("python", [".".join(platform.python_version_tuple()[:2])])
write_report("tags", [str(tag) for tag in tags])
write_report("markers", list(filter(judge, Path("/in/markers").read_text().splitlines())))
if Path("/in/lock.toml").exists():
    write_report("requirements.txt", convert(Path("/in/lock.toml"), tags))
