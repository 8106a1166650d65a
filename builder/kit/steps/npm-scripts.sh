# shellcheck shell=sh
# Runs the install scripts of the packages in /in/folders, where they lie in $PROJECT. Then it copies
# the node_modules of each folder in /in/tops to /out.

# node-gyp would download the headers that a base's Node has beside it.
prefix=$(node -p 'require("path").resolve(process.execPath, "../..")')
if [ "$prefix" != /usr ] || [ ! -d /usr/include/nodejs ]; then
    export npm_config_nodedir="$prefix"
fi

cd -P "$PROJECT" || exit
while read -r top; do
    # Folders, and not names: an alias could give another package a name that the spec lists.
    set --
    while read -r folder; do
        case ./$folder in "$top"node_modules/*) set -- "$@" "${PWD%/}/$folder" ;; esac
    done </in/folders
    [ $# = 0 ] || npm rebuild --prefix "${PWD%/}/$top" --offline --foreground-scripts --no-audit \
        --no-fund --no-update-notifier "$@" </dev/null || {
        echo "An install script failed. It has no network, and in a base that is not Debian's" \
            "current release only the base's own compiler."
        exit 1
    }
done </in/tops

# What node-gyp leaves beside an add-on is large, and nothing loads it.
while read -r folder; do
    [ ! -f "$folder/build/config.gypi" ] || find "$folder/build" -depth \( -name '*.o' -o \
        -name '*.a' -o -name '*.mk' -o -name '*Makefile' -o -name config.gypi -o -path '*/.deps*' \
        -o -path '*/node_gyp_bins*' \) -delete
done </in/folders

while read -r top; do
    rm -f "$top/node_modules/.package-lock.json"
    mkdir -p "/out/$top"
    cp -RPp "$top/node_modules" "/out/$top/"
done </in/tops
