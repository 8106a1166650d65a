# An executor that preloads a module of its own, which notes all that it can see as it loads.
hutch: 1
name: preloaded
packages: [python3]
files:
  - {from: witness.py, to: /app/witness.py}
executor: {python: {preload: [multiprocessing, random, ssl, tempfile, witness]}}
env: {PYTHONPATH: /app, OWN: signed}
workdir: /in
writable: [/app]
limits: {memory: 192MiB}
grants:
  in: {input: /in}
  out: {output: /home/app/out}
  level: {env: LEVEL}
