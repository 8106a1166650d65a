"""Which tests the command line asks for."""

import re
from pathlib import Path

from . import REPO, traits


def read_operand(word):
    """A path beneath tests/ becomes the start of a test's id. Any other word stays as it is."""
    path, mark, name = re.sub(r"@[\w-]+$", "", word).partition("::")  # xdist appends @GROUP to ids
    if Path(path).exists() and Path(path).resolve().is_relative_to(REPO / "tests"):
        path = str(Path(path).resolve().relative_to(REPO))
    return path + mark + name


def pick(items, operands, wants_slow):
    """The tests whose id holds an operand. Slow ones need asking for, unless it picks no other."""
    picked = set()
    for operand in operands:
        exact = [item for item in items if item.nodeid == operand]
        found = exact or [item for item in items if operand in item.nodeid]
        if not found:
            raise LookupError(f"no test's name holds {operand!r}; --collect-only -q lists them")
        quick = [item for item in found if not traits.has(item, "slow")]
        picked.update(found if wants_slow else quick or found)
    return [item for item in items if item in picked]
