# shellcheck shell=bash
# The released hutch, beside today's. Every expected value in these cases comes from it.

[ -e "$REPO/.git" ] || skip "this is no checkout of git, so it has no released commit"
release=$(released programs) || exit

# Its cache is its own but for downloads, so today's hutch can take no result from it.
old_cache=$PWD/old-cache
mkdir -p "$old_cache/hutch/build/steps" "$XDG_CACHE_HOME/hutch/store"
ln -s "$XDG_CACHE_HOME/hutch/store" "$old_cache/hutch"
old() { XDG_CACHE_HOME=$old_cache "$release/build/bin/hutch" "$@"; }

# usage: build_with_both FOLDER
# The released hutch locks a spec and builds old.hutch, and today's builds new.hutch from that lock.
# A kernel is named by all that goes into it, so one compile serves both.
build_with_both() {
    old lock --update "$1" >/dev/null && cp "$1/hutch.lock" released.lock &&
        new_digest=$(hutch build --unsigned "$1" -o new.hutch) && cmp "$1/hutch.lock" released.lock &&
        find "$XDG_CACHE_HOME/hutch/build/steps" -maxdepth 1 -name 'kernel-*' ! -name '*.*' \
            -exec cp -ru {} "$old_cache/hutch/build/steps" \; &&
        old_digest=$(old build --locked "$1" -o old.hutch) &&
        echo "$1: released $old_digest, today $new_digest" && [ "$old_digest" = "$new_digest" ]
}
