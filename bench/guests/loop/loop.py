"""Prints the value of each line of stdin. A line may call take() or give() to move a file."""

import shutil
import sys

PATH, PIECE = "/tmp/data", 128 << 10


def take(size: int) -> None:
    with open(PATH, "wb") as file:
        while size:
            size -= file.write(sys.stdin.buffer.read(min(size, PIECE)))


def give() -> None:
    with open(PATH, "rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer, PIECE)


for line in sys.stdin.buffer:
    print(eval(line), flush=True)
