# An executor with BusyBox, which is quick in the lab.
hutch: 1
name: driven-lightly
packages: [busybox-static]
allow: [shell]
executor: {}
limits: {memory: 64MiB, scratch: 16MiB, forks: 4}
