# An executor with Python and a shell, for the tests that drive one.
hutch: 1
name: driven
packages: [python3, shell-tools]
allow: [shell]
executor: {python: {}}
workdir: /tmp
limits: {memory: 192MiB, scratch: 256MiB, output: 2GiB}
