#!/bin/bash
# usage: context.sh PAGE SCRIPT
# Gives a page of the manual what it tells its reader to have, and then runs its commands. Each
# starts in a folder with the recipes, as in a checkout.
set -euo pipefail

enter=()

# For a page that opens a port or uses sudo: a network and an /etc of its own. Call it last.
as_own_host() {
    if [ "$(id -u)" != 0 ]; then
        echo "needs root, for a network and an /etc of its own"
        exit 77
    fi
    mkdir -p ../etc/ssl/certs
    cp /etc/ssl/certs/ca-certificates.crt ../etc/ssl/certs
    touch ../etc/manual-test
    cp -r /etc/{alternatives,group,hosts,ld.so.cache,nsswitch.conf,passwd} ../etc
    echo 'nameserver 127.0.0.1' >../etc/resolv.conf
    unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
    enter=(unshare --mount --net sh -c 'mount --bind ../etc /etc && ip link set lo up && exec "$@"' -)
}

# usage: image FIXTURE NAME. A copy that the page may change.
image() {
    fixture "$1"
    cp -rL "$1.hutch" "$2.hutch"
}

# The spec and lock of a fixture, as the working folder's own.
checkout() {
    fixture "$1"
    cp -r "$1.spec/." .
}

# usage: shell_image NAME SCRIPT <MORE_OF_THE_SPEC
shell_image() {
    fixture busybox
    mkdir "$1"
    cp busybox.spec/hutch.lock "$1"
    {
        jq -rn --arg name "$1" --arg script "$2" '{hutch: 1, name: $name, allow: ["shell"],
            packages: ["busybox-static"], command: ["/usr/bin/busybox", "sh", "-c", $script]} |
            to_entries[] | "\(.key): \(.value | tojson)"'
        cat
    } >"$1/hutch.yaml"
    hutch build "$1" -o "$1.hutch"
}

# usage: start NAME FLAG... A run of an image whose script is $waits. It lasts as long as the page.
waits='echo ready; cat'
start() {
    mkfifo ../to-run ../from-run
    hutch run "$1.hutch" --name "$@" <../to-run >../from-run &
    exec 8>../to-run 9<../from-run
    read -r _ <&9
}

page_audit() { fixture hello; }
page_ci() { checkout hello; }
page_engines() {
    image hello app
    mkdir -p "$HOME/.config/containers"
    printf '[[registry]]\nlocation = "%s"\ninsecure = true\n' "$REGISTRY" \
        >"$HOME/.config/containers/registries.conf"
}
page_image() {
    image jq app
    export SYFT_CHECK_FOR_APP_UPDATE=false
}
page_inspect() { fixture python; }
page_libraries() { export PYTHONPATH=$REPO/sdk/python PYTHONDONTWRITEBYTECODE=1; }
page_rules() { printf 'hutch: 1\nname: a\npackages: [jq]\ncommand: [/usr/bin/jq]\n\nlimits:\n  memory: 256\n' >hutch.yaml; }
page_trust() { checkout hello; }

# The gate hands every name to the stand-in for a model, and resolves none.
page_authoring() {
    mkdir -p "$XDG_CONFIG_HOME/hutch"
    echo "{\"proxy\": \"$MODEL_PROXY\", \"proxy_resolves\": true}" >"$XDG_CONFIG_HOME/hutch/policy.json"
    echo "$MODEL_KEY" >model.key
    cat "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$MODEL_CERTIFICATE" >../trusted.pem
    export SSL_CERT_FILE=$HOME/trusted.pem
}

# The second signature is only context here, so its rebuild may reuse the builder's kernel.
page_hosts() {
    image nginx site
    hutch key show >builder.pub
    hutch key new -o rebuilder.key
    mkdir -p ../cache/hutch
    ln -s "$XDG_CACHE_HOME"/hutch/{store,debian} ../cache/hutch
    ln -s "$XDG_CACHE_HOME/hutch/build" ../cache/hutch/rebuild
    AUDITOR_CACHE=$HOME/cache hutch verify site.hutch --rebuild --spec nginx.spec \
        --sign --sign-with rebuilder.key
    rm -r "$XDG_CONFIG_HOME"
    as_own_host
}

# Its guest connects to nothing.
page_network() {
    shell_image app "$waits" <<'SPEC'
grants:
  api: {egress: ["api.example.org:443"]}
  token: {secret: API_TOKEN, for: api}
  web: {listen: 8080}
bands: {act: [api, token, web], observe: [api, token]}
SPEC
    export MY_KEY=$MODEL_KEY
    start app --bind token=env:MY_KEY --without web
    as_own_host
}

page_running() {
    fixture jq
    mkdir logs
    shell_image triage 'ls /in >/out/list' <<'SPEC'
grants:
  logs: {input: /in}
  report: {output: /out, size: 1MiB}
  cache: {volume: /cache, size: 64MiB}
SPEC
}

page_data() {
    page_running
}

page_workspaces() {
    git config --global user.name reader
    git config --global user.email reader@example.org
}

page_snapshots() {
    shell_image agent "$waits" <<<'grants: {report: {output: /out, size: 1MiB}}'
    start agent --bind report=./first
}

tar -cf - -C "$REPO" --exclude='*.hutch' --exclude=hutch.lock recipes | tar -xf -
if declare -F "page_$1" >/dev/null; then
    "page_$1"
fi
"${enter[@]}" bash "$2"
