# shellcheck shell=bash
# A detached run called "box", and short ways to drive it.

boot() { hutch run driven.hutch --emulate --detach --name box "$@" >id 2>boot.log; }
box() { hutch exec box -- "$@"; }
sh_box() { hutch exec box -- sh -c "$@"; }
py() { printf '%s\n' "$1" | hutch eval box "${@:2}"; }

# Succeeds once the command does, within 150 tries.
soon() {
    for _ in $(seq 150); do
        "$@" && return
        sleep 0.1
    done
    return 1
}

is_running() { sh_box "grep -qsa '^$1.$2.\$' /proc/[0-9]*/cmdline" </dev/null; }
has_ended() { ! is_running "$@"; }

trap 'hutch stop box --grace 0s 2>/dev/null' EXIT
