# The same guest as loop, with an executor.
hutch: 1
name: driven
packages: [python3]
executor: {python: {}}
limits: {scratch: 256MiB, output: 16GiB}
