# Runs each line of stdin, and answers it with an empty one. The guest has 256 MiB in all.
hutch: 1
name: python
packages: [python3]
command: [/usr/bin/python3, -uc, "import sys\nfor line in sys.stdin: exec(line); print()"]
limits: {memory: 192MiB, scratch: 64MiB}
