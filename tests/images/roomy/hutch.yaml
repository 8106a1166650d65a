# BusyBox with grants for data that say more than the defaults.
hutch: 1
name: roomy
packages: [busybox-static]
allow: [shell]
command: [/usr/bin/busybox]
arguments: true
limits: {memory: 128MiB, scratch: 32MiB, io: 500MiB/s}
grants:
  in: {input: /in, include: [./tests/test.key, fixtures/]}
  out: {output: /out, size: 1MiB, files: 50000}
  disk: {volume: /disk, size: 256MiB}
bands:
  read: [in]
  write: [out]
  keep: [disk]
