# A sandbox for data, as an agent would drive it.
hutch: 1
name: pandas
packages: [python3, python3-pandas]
executor: {python: {preload: [pandas]}}
limits: {memory: 256MiB, time: 1h}
