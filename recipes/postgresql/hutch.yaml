# PostgreSQL keeps its cluster on a volume. The first run gives the user postgres its password.
#   hutch run postgresql.hutch --bind port=5432 --bind data=NAME --bind-from password=env:PGPASSWORD
hutch: 1
name: postgresql
# initdb starts the server through a shell.
packages: [postgresql-17, shell-tools]
allow: [shell]
files:
  - {from: start.sh, to: /start.sh}
command: [/usr/bin/sh, /start.sh]
kernel: {profile: full}
limits: {memory: 512MiB, time: none, grace: 30s}
grants:
  port: {listen: 5432}
  data: {volume: /data, size: 1GiB}
  password: {env: POSTGRES_PASSWORD}
