/* No file that was made without the key gives a piece, and any piece comes back as it went in. */
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "launch/snapshot/file.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct snapshot_key key = {{1}};
    const struct bytes input = {(const char *)data, SMALLER(size, SNAPSHOT_PIECE_MAX)};
    AUTO_CLOSE int forged = memfd_create("forged", MFD_CLOEXEC);
    AUTO_CLOSE int real = memfd_create("real", MFD_CLOEXEC);
    AUTO_SNAPSHOT_FILE struct snapshot_file refusing = {0};
    AUTO_SNAPSHOT_FILE struct snapshot_file writing = {0};
    AUTO_SNAPSHOT_FILE struct snapshot_file reading = {0};
    struct snapshot_piece piece;
    struct error err;

    fuzz_require(sodium_init() >= 0 && fd_write(forged, data, size, &err));
    fuzz_require(!snapshot_open(&refusing, forged, &key, &err) ||
                 !snapshot_next(&refusing, &piece, &err));

    fuzz_require(snapshot_create(&writing, real, &key, &err) &&
                 snapshot_put(&writing, (struct snapshot_piece){PART_MACHINE, size, input}, &err) &&
                 snapshot_open(&reading, real, &key, &err) &&
                 snapshot_next(&reading, &piece, &err));
    fuzz_require(piece.offset == size && piece.content.size == input.size &&
                 (size == 0 || memcmp(piece.content.data, data, input.size) == 0));
    return 0;
}
