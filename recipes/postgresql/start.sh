#!/bin/sh
set -eu
PATH=/usr/lib/postgresql/17/bin:$PATH

# The cluster gets its name only once it is whole, so a first run that is cut short does no harm.
if [ ! -d /data/cluster ]; then
    rm -rf /data/draft
    printf '%s\n' "$POSTGRES_PASSWORD" |
        initdb --username=postgres --auth=scram-sha-256 --pwfile=/dev/stdin --no-instructions /data/draft
    echo 'host all all all scram-sha-256' >>/data/draft/pg_hba.conf
    sync /data/draft/pg_hba.conf
    mv /data/draft /data/cluster
    sync /data
fi
unset POSTGRES_PASSWORD

# TERM would make the server wait for its clients to leave. INT has it close them, and shut down.
postgres -D /data/cluster &
server=$!
trap 'kill -INT "$server"; wait "$server"; exit $?' TERM INT
wait "$server"
