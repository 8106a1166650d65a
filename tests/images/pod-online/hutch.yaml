# An executor that listens, reaches a server and has a secret, for the tests of engines.
hutch: 1
name: pod-online
packages: [busybox-static]
allow: [shell]
executor: {}
workdir: /tmp
limits: {memory: 96MiB, scratch: 16MiB}
grants:
  server: {egress: ["server.test:80"]}
  api: {egress: ["api.test:443"]}
  token: {secret: TOKEN, for: api}
  web: {listen: 8080}
