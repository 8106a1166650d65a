"""Reads the manual's code blocks. docs/testing.md describes the marks."""

import re
from dataclasses import dataclass

BLOCK = re.compile(
    r"(?P<marks>(?:^<!-- .* -->\n)*)"
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<text>(?:.*\n)*?)(?P=indent)```$",
    re.M,
)
MARKS = {"not run", "needs", "exits", "file"}
OTHER_SHELLS = {"bash", "shell", "console", "zsh"}


@dataclass
class Block:
    line: int
    language: str
    text: str
    marks: dict
    output: str = ""

    @property
    def is_run(self):
        return self.language == "sh" and "not run" not in self.marks

    @property
    def statuses(self):
        return self.marks.get("exits", "0").split(" or ")

    def lines_missing_from(self, printed):
        for line in filter(None, self.output.splitlines()):
            pattern = ".*".join(map(re.escape, re.split(r" *\.\.\. *", line)))
            if not any(re.fullmatch(pattern, found.rstrip()) for found in printed.splitlines()):
                yield line


def read_marks(text):
    marks = dict(re.findall(r"<!-- ([a-z ]+): (\S.*) -->", text))
    if len(marks) != text.count("\n") or marks.keys() - MARKS:
        raise ValueError(f"a mark is one of {sorted(MARKS)}, a colon and text: {text}")
    return marks


def read(page):
    """Refuses commands in a form that would escape the test."""
    blocks, end = [], 0
    for found in BLOCK.finditer(page):
        line = page.count("\n", 0, found.start("language")) + 1
        block = Block(line, found["language"], found["text"], read_marks(found["marks"]))
        is_bare_command = not block.language and re.match(r"\s*(hutch|make|sudo) ", block.text)
        if block.language in OTHER_SHELLS or is_bare_command:
            raise ValueError(f"line {line}: commands go in an sh block")
        if block.language in ("", "sh", "text") and block.text.lstrip().startswith("$ "):
            raise ValueError(f"line {line}: write commands without a prompt, in an sh block")
        if blocks and block.language == "text" and not page[end : found.start()].strip():
            blocks[-1].output = block.text
        blocks.append(block)
        end = found.end()
    return blocks
