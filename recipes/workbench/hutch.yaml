# A shell, git and the usual tools on a copy of your checkout, with no network. See docs/mcp.md.
hutch: 1
name: workbench
packages: [shell-tools, git, patch, ripgrep]
allow: [shell]
executor: {}
env: {SHELL: /bin/bash}
workdir: /repo
limits: {memory: 512MiB, scratch: 256MiB, time: 2h}
grants:
  repo: {workspace: /repo, size: 2GiB}
