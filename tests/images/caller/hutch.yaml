# Python with one egress grant and an output. The driver runs what the tests send to its stdin.
hutch: 1
name: caller
packages: [python3]
files:
  - {from: driver.py, to: /app/driver.py}
command: [/usr/bin/python3, /app/driver.py]
limits: {memory: 128MiB, time: 5m}
grants:
  web: {egress: ["web.test:7", "web.test:9", "web.test:10", "web.test:11", "web.test:12"]}
  more: {egress: ["*.wild.test:7", "late.test:13", "web.test:80"]}
  report: {output: /out, size: 1MiB}
