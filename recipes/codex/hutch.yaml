# Codex on a copy of your checkout, with a key that it never sees. See docs/agents.md.
hutch: 1
name: codex
packages: [shell-tools, git, bubblewrap, ca-certificates, nodejs, npm, python3-pip, python3-venv]
npm: package-lock.json
files:
  - {from: config.toml, to: /etc/codex/config.toml}
remove: [/node_modules/@openai/codex-linux-x64/vendor/*/codex-resources/voice]
allow: [shell, package-manager]
command: [/node_modules/.bin/codex]
arguments: true
workdir: /repo
env:
  NPM_CONFIG_PREFIX: /home/app/.local
  NPM_CONFIG_UPDATE_NOTIFIER: "false"
  PATH: /home/app/.local/bin:/usr/local/bin:/usr/bin:/bin
  PIP_BREAK_SYSTEM_PACKAGES: "1"
  SHELL: /bin/bash
kernel: {profile: full}
limits: {cpus: 2, memory: 4GiB, scratch: 2GiB, time: 2h}
grants:
  repo: {workspace: /repo, size: 4GiB, ignore: [node_modules, __pycache__, .venv]}
  model:
    egress: ["api.openai.com:443"]
    requests: [POST /v1/responses, POST /v1/responses/compact]
    quota: 500
  key: {secret: OPENAI_API_KEY, for: model, prefix: sk-}
