# BusyBox on an odd number of processors, and with RAM above the devices' addresses.
hutch: 1
name: large
packages: [busybox-static]
allow: [shell]
command: [/usr/bin/busybox]
arguments: true
limits: {cpus: 5, memory: 3500MiB, scratch: 32MiB}
