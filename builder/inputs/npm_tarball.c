/* Questions about an npm package's tarball. */
#include "builder/inputs/npm_tarball.h"

#include <archive.h>
#include <archive_entry.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "builder/fetch/download.h"
#include "spec/pins/package_lock.h"

#define CHUNK_SIZE (64 * KIB)
#define MANIFEST_SIZE_MAX MIB /* a package.json has a few KiB, unless it holds its README */

DEFINE_CLEANUP(EVP_MD_CTX *, EVP_MD_CTX_free)
DEFINE_CLEANUP(struct archive *, archive_read_free)

bool npm_tarball_check(const char *integrity, int fd, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    CLEANUP(auto_EVP_MD_CTX_free) EVP_MD_CTX *hash = EVP_MD_CTX_new();
    const char *name = arena_copy(&arena, integrity, strcspn(integrity, "-"));
    const EVP_MD *kind = EVP_get_digestbyname(name);
    unsigned char chunk[CHUNK_SIZE], sum[EVP_MAX_MD_SIZE], found[2 * EVP_MAX_MD_SIZE];
    bool is_hashed = hash && kind && EVP_DigestInit(hash, kind);
    unsigned size = 0;
    ssize_t count = 0;

    for (off_t at = 0; is_hashed && (count = pread(fd, chunk, sizeof chunk, at)) > 0; at += count)
        is_hashed = EVP_DigestUpdate(hash, chunk, (size_t)count);
    if (count < 0)
        return error_system(err, "can't read a tarball");
    if (!is_hashed || !EVP_DigestFinal(hash, sum, &size))
        return error_set(err, ERROR_FAILED, "this host's OpenSSL does not compute %s", name);
    EVP_EncodeBlock(found, sum, (int)size);
    return text_equal(integrity, arena_printf(&arena, "%s-%s", name, (const char *)found)) ||
           error_set(err, ERROR_INVALID, "it does not match its `integrity`: found %s-%s", name,
                     (const char *)found);
}

/* npm drops the first part of each name, whatever that is. */
static bool is_manifest(struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry);

    return path && text_equal(strchr(path, '/'), "/package.json");
}

bool npm_tarball_allows_libc(int fd, bool is_musl)
{
    CLEANUP(auto_archive_read_free) struct archive *archive = archive_read_new();
    AUTO_BUFFER struct buffer text = {0};
    struct archive_entry *entry = NULL;

    if (lseek(fd, 0, SEEK_SET) < 0 || archive_read_support_filter_gzip(archive) != ARCHIVE_OK ||
        archive_read_support_format_tar(archive) != ARCHIVE_OK ||
        archive_read_open_fd(archive, fd, CHUNK_SIZE) != ARCHIVE_OK)
        return true;
    while (archive_read_next_header(archive, &entry) == ARCHIVE_OK &&
           (uint64_t)archive_filter_bytes(archive, 0) <= DOWNLOAD_SIZE_MAX) {
        if (!is_manifest(entry))
            continue;
        la_ssize_t size =
            archive_read_data(archive, buffer_reserve(&text, MANIFEST_SIZE_MAX), MANIFEST_SIZE_MAX);
        buffer_commit(&text, (size_t)LARGER(size, 0));
        return package_manifest_allows_libc(buffer_bytes(&text), is_musl);
    }
    return true;
}
