# Counts the words on stdin, as a uv workspace. After `uv add`, build again.
hutch: 1
name: uv
packages: [python3]
files:
  - {from: app/, to: /app}
pip: app/uv.lock
command: [/usr/local/bin/tally]
