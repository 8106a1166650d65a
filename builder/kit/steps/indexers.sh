# shellcheck shell=sh
# Runs the programs with which packages index their own plugins or data while they are installed.
# hutch reads the `index` lines too, and skips this step if none applies to a root.

export PKGSYSTEM_ENABLE_FSYNC=0

# usage: index FOLDER PROGRAM ARGUMENT...
#        index FOLDER PROGRAM by FUNCTION
index() {
    [ -d "$1" ] && [ -x "$2" ] || return 0
    if [ "${3-}" = by ]; then "$4"; else (shift && "$@"); fi
    cp -a --parents "$1" /out
}

# Debian's own script for this insists on being root.
hash_word_lists() {
    for compat in /var/lib/aspell/*.compat; do
        language=$(basename "$compat" .compat)
        for name in $(cat "/usr/share/aspell/$language.contents" 2>/dev/null || echo "$language"); do
            for list in "/usr/share/aspell/$name".*wl.gz; do
                [ -f "$list" ] || continue
                zcat "$list" | case $list in *.cwl.gz) prezip-bin -d ;; *) cat ;; esac |
                    aspell --per-conf=/dev/null --dont-validate-affixes --local-data-dir=/usr/lib/aspell \
                        --lang="$language" create master "/var/lib/aspell/$name.rws"
            done
        done
    done
}

index /var/lib/aspell /usr/bin/aspell by hash_word_lists
index /var/lib/ghostscript /usr/sbin/update-gsfontmap
index /usr/lib/x86_64-linux-gnu/graphviz /usr/sbin/libgvc6-config-update -c
index /usr/lib/x86_64-linux-gnu/gdk-pixbuf-2.0 /usr/lib/x86_64-linux-gnu/gdk-pixbuf-2.0/gdk-pixbuf-query-loaders --update-cache
index /usr/share/glib-2.0/schemas /usr/lib/x86_64-linux-gnu/glib-2.0/glib-compile-schemas /usr/share/glib-2.0/schemas
index /usr/share/mime /usr/bin/update-mime-database /usr/share/mime
