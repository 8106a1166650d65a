#!/bin/sh
# usage: loads.sh LOAD [NUMBER]
# Says "ready", then leans on one ceiling. Only `work`, `gorge` and `exit` end by themselves.

echo ready
case $1 in
idle) exec busybox sleep 1000 ;;
deaf)
    trap '' TERM
    echo deaf
    while :; do busybox sleep 1000; done
    ;;
exit) exit "$2" ;;
work) busybox dd if=/dev/zero bs=1M count="$2" 2>/dev/null | busybox sha256sum ;;
spin)
    for _ in $(busybox seq "$(busybox nproc)"); do
        while :; do :; done &
    done
    wait
    ;;
allocate)
    while :; do
        # shellcheck disable=SC2216 # The pipe is never read, so dd keeps its buffer.
        busybox dd if=/dev/zero bs=8M | busybox sleep 1000 &
        busybox usleep 50000
    done 2>/dev/null
    ;;
gorge)
    hoard=x
    while :; do hoard=$hoard$hoard; done
    ;;
fork)
    # Each child waits on a pipe for good. A shell that can't fork exits, so an outer one goes on.
    busybox mkfifo /tmp/never
    exec 3<>/tmp/never
    while :; do
        (while :; do read -r _ <&3 & done)
        echo full
    done 2>/dev/null
    ;;
scratch)
    echo empty
    read -r _
    while :; do
        busybox cat /dev/zero >>/tmp/fill 2>/dev/null
        echo full
    done
    ;;
volume)
    while :; do
        busybox dd if=/dev/zero of=/disk/fill bs="$2" count=64 oflag=direct conv=notrunc
    done 2>/dev/null
    ;;
flood) exec busybox yes ;;
esac
