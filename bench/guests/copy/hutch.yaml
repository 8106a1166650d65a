# Copies between streams, or between disks that no throttle slows down.
hutch: 1
name: copy
packages: [busybox-static]
allow: [shell]
command: [/usr/bin/busybox, dd, bs=128k]
arguments: true
limits: {cpus: 2, output: 1GiB, io: 100GiB/s}
grants:
  in: {input: /in}
  disk: {volume: /disk, size: 1GiB}
bands:
  streams: []
  disks: [in, disk]
