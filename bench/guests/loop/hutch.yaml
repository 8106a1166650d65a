# What an agent's builder would write without an executor.
hutch: 1
name: loop
packages: [python3]
files: [{from: loop.py, to: /loop.py}]
command: [/usr/bin/python3, /loop.py]
limits: {scratch: 256MiB, output: 16GiB}
