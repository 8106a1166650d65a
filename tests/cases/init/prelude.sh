# shellcheck shell=bash

# Writes the Dockerfile, a line for each argument, and translates it anew.
translate() {
    printf '%s\n' "$@" >Dockerfile && again
}

# Runs init anew, and prints the spec from its name to its limits.
# shellcheck disable=SC2120 # the cases pass options
again() {
    rm -f hutch.yaml && hutch init "$@" && sed -e 1,2d -e '/^limits:/,$d' hutch.yaml | sed '$d' | grep .
}

grants() {
    sed -n '/^grants:/,$s/^  //p' hutch.yaml
}

# A requirements file and an npm project, as lint takes them.
pinned_python() {
    printf 'flask==3.0.0 --hash=sha256:%064d\n' 0 >requirements.txt
}

pinned_node() {
    local hash
    hash=sha512-$(head -c 64 /dev/zero | base64 -w0)
    echo '{"scripts": {"start": "node dist/main.js", "build": "tsc"},
        "dependencies": {"addon": "1.0.0"}, "devDependencies": {"typescript": "5.0.0"}}' >package.json
    echo '{"lockfileVersion": 3, "packages": {"": {},
        "node_modules/addon": {"version": "1.0.0", "integrity": "'"$hash"'", "hasInstallScript": true},
        "node_modules/typescript": {"version": "5.0.0", "integrity": "'"$hash"'", "dev": true}}}' >package-lock.json
}
