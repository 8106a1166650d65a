"""Finds the words in a text."""

import re


def split(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
