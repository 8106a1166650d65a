# The guest that `hutch check` questions. It reads one order a line, and answers each with a line.
hutch: 1
name: probe
build:
  - packages: [gcc, musl-tools]
    files:
      - {from: src/, to: /src}
      - {from: ../../guest/wire.h, to: /include/guest/wire.h}
      - {from: ../../guest/relay/link.h, to: /include/guest/relay/link.h}
      - {from: ../../guest/relay/paths.h, to: /include/guest/relay/paths.h}
    run: musl-gcc -D_GNU_SOURCE -I/include -Os -static -s -o /out/probe /src/*.c
command: [/probe]
limits: {memory: 48MiB, scratch: 16MiB, time: 5m, output: 1MiB}
grants:
  files: {input: /in}
  results: {output: /out, size: 1MiB}
  disk: {volume: /disk, size: 16MiB}
  value: {env: CANARY}
bands:
  nothing: []
  files: [files]
  results: [results]
  disk: [disk]
  value: [value]
