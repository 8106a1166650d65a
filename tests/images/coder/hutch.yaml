# A shell and git on a workspace, with an input and two writable folders beside it.
hutch: 1
name: coder
packages: [busybox-static, dash, git, sqlite3]
files: [{from: app/, to: /app}]
allow: [shell]
command: [/usr/bin/busybox, sh, -ec]
arguments: true
workdir: /repo
writable: [/app, /data]
limits: {memory: 192MiB, scratch: 32MiB, io: 1GiB/s, grace: 60s}
grants:
  repo: {workspace: /repo, size: 512MiB, ignore: [node_modules, "*.pyc"], include: [test.key]}
  data: {input: /data}
  in: {input: /in}
  disk: {volume: /disk, size: 64MiB}
bands:
  work: [repo]
  read: [data, in]
  keep: [repo, disk]
