# Holds up to 1 GiB, and changes as much of it as it is told to.
hutch: 1
name: holder
build:
  - packages: [gcc, musl-tools]
    files: [{from: holder.c, to: /src/holder.c}]
    run: musl-gcc -O2 -static -s -o /out/holder /src/holder.c
command: [/holder]
kernel: {profile: minimal}
limits: {memory: 1088MiB, scratch: 8MiB, time: 1h}
