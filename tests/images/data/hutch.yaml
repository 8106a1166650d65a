# BusyBox with each kind of grant for data.
hutch: 1
name: data
packages: [busybox-static]
allow: [shell]
command: [/usr/bin/busybox]
arguments: true
limits: {memory: 96MiB, scratch: 32MiB}
grants:
  in: {input: /in}
  settings: {input: /etc/settings}
  out: {output: /out, size: 1MiB}
  disk: {volume: /disk, size: 64MiB}
  level: {env: LEVEL}
bands:
  files: [in, settings, out, level]
  read: [in]
  write: [out]
  keep: [disk]
  both: [out, disk]
