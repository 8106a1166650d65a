# An executor that may fork, with a grant of each kind that a fork treats in its own way.
hutch: 1
name: forking
packages: [python3]
executor: {python: {}}
workdir: /tmp
limits: {memory: 128MiB, scratch: 16MiB, forks: 3}
grants:
  in: {input: /in}
  repo: {workspace: /repo, size: 32MiB}
  disk: {volume: /disk, size: 16MiB}
  out: {output: /out}
  level: {env: LEVEL}
  web: {egress: ["web.test:80"]}
  api: {egress: ["api.test:443"], quota: 4}
  token: {secret: API_TOKEN, for: api}
  me: {identity: https://api.test}
bands:
  files: [in, repo, disk, out, level]
  bare: []
  online: [web, api, token, me]
  browsing: [web]
