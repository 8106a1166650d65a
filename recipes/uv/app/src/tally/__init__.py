"""Prints the three commonest words on stdin."""

import sys
from collections import Counter

from words import split


def main() -> None:
    for word, count in Counter(split(sys.stdin.read())).most_common(3):
        print(count, word)
