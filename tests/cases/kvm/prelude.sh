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

# An account that may use sudo and nothing else, with an image and the keys that trust it. The
# cases that use it change the machine, so they run only in the lab, and put it back at their end.
hire() {
    [ "$(hostname)" = lab ] || skip "it changes the machine's settings, and so runs only in the lab"
    useradd --create-home --shell /bin/bash job
    echo 'job ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/job
    cp -rL "$1" /home/job && cp -rL "$XDG_CONFIG_HOME" /home/job/.config && chown -R job /home/job
    trap dismiss EXIT
}

dismiss() {
    loginctl disable-linger job
    systemctl stop "user-$(id -u job).slice"
    userdel --force --remove job 2>/dev/null
    sysctl --quiet kernel.unprivileged_userns_clone=1
    rm -f /etc/sudoers.d/job /etc/sysctl.d/99-hutch.conf /etc/udev/rules.d/99-hutch.rules
    setfacl --remove-all /dev/kvm && chown root:kvm /dev/kvm && chmod 660 /dev/kvm
}

# Runs a line as that account in a service, as a CI runner or cron does; or in a login of its own.
as_job() { systemd-run --quiet --wait --pipe --collect --uid job -p 'WorkingDirectory=~' bash -c "$1"; }
in_login() { systemd-run --quiet --wait --pipe --collect su --login job -c "$1"; }

# usage: mend CHECK RUNNER LINE. The line must be refused with the remedy that report.json has for
# the check. The remedy's command is then pasted.
mend() {
    local remedy status=0
    remedy=$(jq -er --arg name "$1" '.checks[] | select(.name == $name) | .remedy' report.json)
    "$2" "$3" </dev/null 2>refusal || status=$?
    cat refusal
    [ $status = 125 ] && grep -qF "$remedy" refusal && "$2" "$(cut -s -d '`' -f 2 <<<"$remedy")"
}

lacking() {
    jq '.checks[] | select(.fine | not)' report.json >&2
    jq -r '[.checks[] | select(.fine | not) | .name] | join(" ")' report.json
}
