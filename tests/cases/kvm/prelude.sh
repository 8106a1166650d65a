# shellcheck shell=bash
# What the cases under KVM share. They know hutch only by its commands, and the host by /proc.

# Starts hutch in the background. `ask` talks to its application, and `finish` waits for its end.
start() {
    rm -f to-guest from-guest && mkfifo to-guest from-guest
    hutch "$@" <to-guest >from-guest 2>messages &
    launcher=$!
    exec 3>to-guest 4<from-guest
}

hear() {
    local line
    IFS= read -r line <&4 || { cat messages >&2 && return 1; }
    printf '%s\n' "$line"
}

ask() { printf '%s\n' "$1" >&3 && hear; }

finish() {
    exec 3>&-
    wait "$launcher" || { set -- $? && cat messages >&2 && return "$1"; }
}

eventually() {
    for _ in $(seq 600); do
        "$@" && return
        sleep 0.2
    done
    return 1
}

descendants() {
    local child
    for child in $(pgrep --parent "$1"); do
        echo "$child"
        descendants "$child"
    done
}

# The process of the last `start` that has a virtual processor of KVM's.
monitor() {
    local process
    for process in $(descendants "$launcher"); do
        grep -qs kvm-vcpu "/proc/$process/maps" && echo "$process" && return
    done
    return 1
}

cgroup_of() { echo "/sys/fs/cgroup$(sed -n 's/^0:://p' "/proc/$1/cgroup")"; }
