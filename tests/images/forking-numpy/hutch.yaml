# An executor that preloads NumPy, and may have a hundred forks.
hutch: 1
name: forking-numpy
packages: [python3, python3-numpy]
executor: {python: {preload: [numpy, random]}}
workdir: /tmp
limits: {memory: 128MiB, scratch: 16MiB, time: 2h, forks: 100}
