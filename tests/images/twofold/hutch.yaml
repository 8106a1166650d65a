# A Python code runner with two of what can go wrong in twos: processors, volumes and bands.
hutch: 1
name: twofold
packages: [python3]
files:
  - {from: driver.py, to: /app/driver.py}
command: [/usr/bin/python3, /app/driver.py]
workdir: /tmp
limits: {cpus: 2, memory: 128MiB, scratch: 32MiB, time: 1h}
grants:
  left: {volume: /left, size: 16MiB}
  right: {volume: /right, size: 16MiB}
  out: {output: /out, size: 16MiB}
  extra: {output: /extra, size: 1MiB}
  web: {listen: 8080}
bands:
  open: [left, right, out, extra, web]
  shut: [left, right, out]
