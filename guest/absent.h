/*
 * What programs take for granted and an image may lack. When the application has failed, init names
 * on the console those that it may have missed, and the launcher says how to add them.
 */
#pragma once

/* Begins such a line. kernels/patches/name-what-is-missing.patch prints the same for a call. */
#define ABSENT_PREFIX "hutch: missing "

/* Each is in the `provides` of a kernel feature that has no system call to ask for. */
#define ABSENT_KERNEL_FILES "/proc/cgroups", "/proc/self/ns/user", "/proc/sys"

/*
 * ROW(a program's name or a path, signs, remedy). Programs look for much that they can do without,
 * so a row with signs counts only if one of them is among the application's last words.
 */
#define ABSENT_FROM_ROOT(ROW) \
    ROW("sh", "", "dash to `packages`, and shell to `allow`") \
    ROW("bash", "bash|No such file|ENOENT", "bash to `packages`, and shell to `allow`") \
    ROW("env", "env|No such file|ENOENT|not found", "coreutils to `packages`") \
    ROW("perl", "perl|No such file|ENOENT|not found", "perl-base to `packages`") \
    ABSENT_TOOLS(ROW, "coreutils", "basename", "cat", "chmod", "cp") \
    ABSENT_TOOLS(ROW, "coreutils", "cut", "date", "dirname", "head") \
    ABSENT_TOOLS(ROW, "coreutils", "id", "ls", "mkdir", "mktemp") \
    ABSENT_TOOLS(ROW, "coreutils", "mv", "readlink", "rm", "sleep") \
    ABSENT_TOOLS(ROW, "coreutils", "sort", "tail", "tr", "uname") \
    ABSENT_TOOLS(ROW, "libc-bin", "getconf", "getent", "ldd", "locale") \
    ABSENT_TOOLS(ROW, "util-linux", "flock", "getopt", "setsid", "taskset") \
    ABSENT_TOOLS(ROW, "procps", "free", "pgrep", "pkill", "ps") \
    ABSENT_TOOL(ROW, "mawk", "awk") \
    ABSENT_TOOL(ROW, "diffutils", "cmp") \
    ABSENT_TOOL(ROW, "diffutils", "diff") \
    ABSENT_TOOL(ROW, "findutils", "find") \
    ABSENT_TOOL(ROW, "findutils", "xargs") \
    ABSENT_TOOL(ROW, "grep", "grep") \
    ABSENT_TOOL(ROW, "gzip", "gzip") \
    ABSENT_TOOL(ROW, "hostname", "hostname") \
    ABSENT_TOOL(ROW, "ncurses-bin", "tput") \
    ABSENT_TOOL(ROW, "sed", "sed") \
    ABSENT_TOOL(ROW, "tar", "tar") \
    ABSENT_TOOL(ROW, "debianutils", "which") \
    ROW("/etc/protocols", "protocol|getprotobyname", "netbase to `packages`") \
    ROW("/etc/services", "service|servname|getservbyname", "netbase to `packages`") \
    ROW("/usr/share/zoneinfo", "zone|timezone|zoneinfo|tzdata", "tzdata to `packages`")

#define ABSENT_TOOL(ROW, package, name) ROW(name, name, package " to `packages`")
#define ABSENT_TOOLS(ROW, package, a, b, c, d) \
    ABSENT_TOOL(ROW, package, a) \
    ABSENT_TOOL(ROW, package, b) \
    ABSENT_TOOL(ROW, package, c) \
    ABSENT_TOOL(ROW, package, d)
