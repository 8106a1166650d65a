"""Random scripts that edit a folder, made step by step against a real one."""

import os
import re
import shlex
from pathlib import Path

from folders import content, sh

NAMES = ["a", "b", "a.b", "a-b", "c d", "é", 'q"r', "s\\t", "-u", "Makefile", "日本", "z"]
IGNORED = ["x.log", "build", "node_modules", "m.pyc"]
RULES = "*.log\nbuild\n.env\n"
TEXTS = [b"", b"one\n", b"no end", b"a\r\nb\r\n", b"\t\x1b[2J\n", b"caf\xe9\n", b"\\ x\n-- \n"]


def is_ignored(path):
    return bool({*Path(path).parts} & {*IGNORED, ".env"})


class Editor:
    """It leaves alone what KEPT names, and the folders above that."""

    def __init__(self, chance, folder, kept=()):
        self.chance, self.folder, self.kept = chance, Path(folder), {".gitignore", *kept}
        self.lines = []

    def pick(self, wanted):
        paths = [path for path, held in sorted(content(self.folder).items()) if wanted(held)]
        paths = [path for path in paths if path not in self.kept]
        return self.chance.choice(paths) if paths else None

    def vacant(self, names):
        folders = [path for path, held in sorted(content(self.folder).items()) if held is None]
        path = os.path.join(self.chance.choice(["", "", *folders]), self.chance.choice(names))
        return None if os.path.lexists(self.folder / path) else path

    def printf(self):
        lines = b"".join(b"line %d\n" % n for n in range(self.chance.randrange(40)))
        data = self.chance.choice([*TEXTS, lines, lines, self.chance.randbytes(150)])
        return "printf '" + "".join(f"\\{byte:03o}" for byte in data) + "'"

    def step(self, names):
        old, new = self.pick(lambda held: True), self.vacant(names)
        file, folder = self.pick(lambda held: type(held) is tuple), self.pick(lambda h: h is None)
        target = shlex.quote(self.chance.choice(["a", "../b", "/etc", "c d/é"]))
        steps = [
            *[(f"{self.printf()} >{{}}", new)] * 4,
            *[("mkdir {}", new)] * 3,
            (f"ln -s {target} {{}}", new),
            (f"{self.printf()} >>{{}}", file),
            (f"{self.printf()} >{{}}", file),
            ("sed -i 's/^line 1$/first/; /^line 3.$/d' {}", file),
            (f"chmod {self.chance.choice(['+x', '-x'])} {{}}", file),
            ("touch {}", file),
            ("rm -r {}", old),
            ("rm -r {0}; mkdir {0}; echo inner >{0}/a", old),
            ("rm -r {0}; echo file >{0}", old),
            (f"rm -r {{0}}; ln -s {target} {{0}}", old),
            ("mv {0} swap; mv swap {0}", old),
            ("ln {} {}", file, new),
            *[("mv {} {}", old, new), ("mv {} {}", folder, new), ("cp -a {} {}", old, new)],
        ]
        text, *paths = self.chance.choice(steps)
        if None in paths or (len(paths) == 2 and f"{paths[1]}/".startswith(f"{paths[0]}/")):
            return
        # The guest's sed and the host's differ on all but plain lines.
        plain = rb"(line \d+\n)+"
        if text.startswith("sed") and not re.fullmatch(plain, (self.folder / file).read_bytes()):
            return
        self.lines.append(text.format(*(shlex.quote(f"./{path}") for path in paths)))
        sh(self.lines[-1], self.folder)

    def edit(self, count, names):
        for _ in range(count):
            self.step(names)
        return "\n".join(self.lines)
