# shellcheck shell=bash
# For the cases under KVM that drive a containerd of their own, through its CRI and with ctr.

ctr() { command ctr --address "$PWD/engine/socket" --namespace k8s.io "$@"; }

# usage: cri METHOD JSON
cri() {
    local answer
    printf '%s %s\n' "$1" "${2//$'\n'/ }" >&5 && IFS= read -r answer <&6 || return
    printf '%s\n' "$answer"
    [[ $answer != error:* ]]
}

# The same for a method whose answer is an id.
cri_id() {
    local answer
    answer=$(cri "$@") || { echo "$answer" >&2 && return 1; }
    cut -d '"' -f 4 <<<"$answer"
}

# usage: start_containerd SUBNET IMAGE ARCHIVE...
# Pods get addresses in SUBNET, in a network that has no way out. Nothing of a pause container is
# run, so any IMAGE will do for those.
start_containerd() {
    local subnet=$1 image=$2 archive
    shift 2
    mkdir -p engine/cni engine/logs && mkfifo engine/asks engine/answers
    cat - manual.toml >engine/config.toml <<-END
		root = "$PWD/engine/root"
		state = "$PWD/engine/state"
		oom_score = -999
		disabled_plugins = ["io.containerd.internal.v1.opt"]
	END
    cat >>engine/config.toml <<-END
		[grpc]
		address = "$PWD/engine/socket"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/$image:latest"
		disable_apparmor = true
		cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/engine/cni"}
	END
    cat >engine/cni/pods.conflist <<-END
		{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
		 "ipam": {"type": "host-local", "subnet": "$subnet", "dataDir": "$PWD/engine/leases"}}]}
	END
    unshare --net sh -c 'ip link set lo up && exec containerd --config engine/config.toml' \
        >engine/log 2>&1 &
    containerd=$!
    ./cri "$PWD/engine/socket" <engine/asks >engine/answers 2>>engine/log &
    exec 5>engine/asks 6<engine/answers
    trap stop_containerd EXIT
    eventually grep -qs 'successfully booted' engine/log || { cat engine/log >&2 && return 1; }
    for archive; do ctr images import "$archive" >/dev/null || return; done
}

stop_containerd() {
    trap - EXIT
    [ -z "${pod:-}" ] || remove_pod
    exec 5>&- 6<&-
    kill "$containerd" && wait "$containerd"
}

# usage: run_pod CGROUP_PARENT [MEMBERS]
run_pod() {
    pod_config='{"metadata": {"name": "test", "uid": "1", "namespace": "tests"}, '${2:+$2,}'
        "logDirectory": "'$PWD'/engine/logs", "linux": {"cgroupParent": "'$1'"}}'
    pod=$(cri_id RunPodSandbox '{"runtimeHandler": "hutch", "config": '"$pod_config"'}')
}

remove_pod() {
    cri StopPodSandbox '{"podSandboxId": "'"$pod"'"}' >/dev/null &&
        cri RemovePodSandbox '{"podSandboxId": "'"$pod"'"}' >/dev/null && pod=
}

# usage: run_container NAME IMAGE RESOURCES [MEMBERS]
# Sets $container, and $launcher to its process. Its output goes to engine/logs/NAME.
run_container() {
    container=$(cri_id CreateContainer '{"podSandboxId": "'"$pod"'", "sandboxConfig": '"$pod_config"',
        "config": {"metadata": {"name": "'"$1"'"}, "image": {"image": "localhost/'"$2"':latest"},
        '"${4:+$4,}"' "logPath": "'"$1"'", "linux": {"resources": {'"$3"'}}}}') &&
        on_container StartContainer || return
    # shellcheck disable=SC2034 # for monitor(), in the cases' prelude
    launcher=$(<"engine/state/io.containerd.runtime.v2.task/k8s.io/$container/init.pid")
}

# usage: on_container METHOD [MEMBERS]
on_container() { cri "$1" '{'"${2:+$2,}"' "containerId": "'"$container"'"}'; }

update() { on_container UpdateContainerResources '"linux": {'"$1"'}'; }

has_exited() { [[ $(on_container ContainerStatus) == *CONTAINER_EXITED* ]]; }

# Runs a line in the guest's shell, which must need no quoting in JSON. Prints its stdout, its
# stderr and its status.
exec_sync() {
    local answer
    answer=$(on_container ExecSync '"cmd": ["busybox", "sh", "-c", "'"$1"'"]') ||
        { echo "$answer" && return 1; }
    jq -j '(.stdout, .stderr | . // "" | @base64d), "status \(.exitCode // 0)\n"' <<<"$answer"
}
