# recipes/hello, but it stays.
hutch: 1
name: idle
build:
  - packages: [gcc, musl-tools]
    files: [{from: idle.c, to: /src/idle.c}]
    run: musl-gcc -Os -static -s -o /out/idle /src/idle.c
command: [/idle]
kernel: {profile: minimal}
limits: {memory: 32MiB, scratch: 8MiB, time: 1h}
