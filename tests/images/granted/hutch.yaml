# A shell on two processors, with curl and each kind of network grant.
hutch: 1
name: granted
packages: [busybox-static, curl]
allow: [shell]
command: [/usr/bin/busybox]
arguments: true
limits: {cpus: 2, memory: 96MiB, scratch: 16MiB}
grants:
  plain: {egress: ["localhost:18480"]}
  api: {egress: ["localhost:18443"], requests: ["GET /v1/*"]}
  token: {secret: TOKEN, for: api}
  me: {identity: "https://api.example.org"}
  web: {listen: 8080}
bands:
  alone: []
  connected: [plain, api, token, me, web]
