# An agent that reads logs with tools, asks a model, and writes a report. See docs/authoring.md.
hutch: 1
name: agent
packages: [python3, ca-certificates]
files:
  - {from: agent.py, to: /app/agent.py}
command: [/usr/bin/python3, /app/agent.py]
arguments: true
limits: {memory: 128MiB, scratch: 16MiB, time: 10m}
grants:
  logs: {input: /in}
  report: {output: /out, size: 1MiB}
  model:
    egress: ["api.example.org:443"]
    requests: ["POST /v1/chat/completions"]
    rate: 60/m
  token: {secret: API_TOKEN, for: model}
