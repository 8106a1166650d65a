# An executor with a workspace, and a grant for a host that no test asks for.
hutch: 1
name: driven-fully
packages: [python3, shell-tools]
allow: [shell]
executor: {python: {}}
workdir: /repo
limits: {memory: 192MiB}
grants:
  repo: {workspace: /repo, size: 64MiB}
  web: {egress: ["granted.test:443"]}
