# Unmodified network clients, and a driver that runs what the tests send to its stdin.
hutch: 1
name: clients
packages:
  [ca-certificates, curl, dash, git, nodejs, postgresql-client-17, python3-pip, python3-requests,
   python3-pymongo]
allow: [shell, package-manager]
files:
  - {from: driver.py, to: /app/driver.py}
build:
  - packages: [golang-go]
    files: [{from: get.go, to: /src/get.go}]
    run: CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/usr/bin/go-get /src/get.go
command: [/usr/bin/python3, /app/driver.py]
workdir: /tmp
limits: {memory: 320MiB, io: 1GiB/s}
grants:
  web: {egress: ["web.test:80", "web.test:443", "*.wild.test:80"]}
  raw: {egress: ["second.test:443", "192.0.2.11:80"], passthrough: true}
  db: {egress: ["db.test:5432"]}
  api: {egress: ["api.test:443"], requests: ["GET /*"]}
  token: {secret: API_TOKEN, for: api}
  me: {identity: https://api.test, ttl: 4s}
  door: {listen: 5432}
  level: {env: LEVEL}
  report: {output: /out, size: 1MiB}
bands:
  all: [web, raw, db, api, token, me, door, level, report]
  quiet: [db, level]
  bare: [db]
