# Keeps timers, a disk and its streams busy, for judge.py to checkpoint and roll back.
hutch: 1
name: rounds
build:
  - packages: [gcc, musl-tools]
    files: [{from: rounds.c, to: /src/rounds.c}]
    run: musl-gcc -D_GNU_SOURCE -O2 -static -s -o /out/rounds /src/rounds.c
command: [/rounds]
arguments: true
# `io` is so low that a request is nearly always waiting in the monitor.
limits: {cpus: 2, memory: 32MiB, scratch: 4MiB, io: 256KiB/s, time: 4h, output: 4GiB}
grants:
  disk: {volume: /disk, size: 16MiB}
