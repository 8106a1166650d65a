# Claude Code on a copy of your checkout, with a key that it never sees. See docs/agents.md.
hutch: 1
name: claude-code
packages: [shell-tools, git, ca-certificates, nodejs, npm, python3-pip, python3-venv]
npm: {lock: package-lock.json, scripts: ["@anthropic-ai/claude-code"]}
allow: [shell, package-manager]
# The microVM is the sandbox, so the agent need not ask before each command.
command: [/node_modules/.bin/claude, --dangerously-skip-permissions]
arguments: true
workdir: /repo
env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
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
    egress: ["api.anthropic.com:443"]
    requests:
      - POST /v1/messages
      - POST /v1/messages/count_tokens
      - GET /api/claude_code/policy_limits
      - GET /api/claude_code/settings
    quota: 500
  key: {secret: ANTHROPIC_API_KEY, for: model, prefix: sk-ant-}
