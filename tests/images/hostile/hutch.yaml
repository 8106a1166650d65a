# A machine with a volume, many processors, and RAM on both sides of the hole, for the kernels of tests/monitor.
hutch: 1
name: hostile
packages: [busybox-static]
allow: [shell]
command: [/usr/bin/busybox, "true"]
limits: {cpus: 64, memory: 3100MiB, scratch: 4MiB, time: 1h}
grants:
  disk: {volume: /disk, size: 16MiB}
