# shellcheck shell=sh
# Turns the tar on stdin into the root disk, /out/root.erofs: uncompressed, with 4 KiB blocks.

# mkfs.erofs would take SOURCE_DATE_EPOCH over -T, and only as an upper bound.
date=${ROOT_DATE-$SOURCE_DATE_EPOCH}
unset SOURCE_DATE_EPOCH

make_disk() {
    TMPDIR=/build mkfs.erofs --quiet -b 4096 -x -1 -U clear --all-root -T "$date" "$@"
}

if [ "${HAS_WIDE_FOLDER-}" ]; then
    mkdir root
    tar -xp -C root
    make_disk /out/root.erofs root
else
    make_disk --tar=f /out/root.erofs
fi
