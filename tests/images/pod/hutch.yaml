# The smallest image that an engine can exec in. It has the kernel of recipes/hello.
hutch: 1
name: pod
packages: [busybox-static]
allow: [shell]
executor: {}
workdir: /tmp
kernel: {profile: minimal}
limits: {memory: 224MiB, scratch: 32MiB}
