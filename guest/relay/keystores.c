/*
 * Adds the gate's CA to Java's lists of trusted certificates, for which no variable can stand in
 * quietly. Each is covered with a copy in the JKS format, which every version of Java reads.
 */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/relay/relay.h"
#include "guest/relay/sha1.h"

enum {
    /* Twice the usual list. All of them together fit in the relay's folder. */
    STORE_MAX = 384 * 1024,
    STORES_MAX = 8,

    JKS_TRUSTED_CERTIFICATE = 2,
    ENTRY_HEAD_MAX = 64,
};

static const char *const homes[] = {"/usr/lib/jvm/*", "/usr/local/*", "/usr/java/*",
                                    "/opt/*",         "/opt/*/*",     "/opt/*/lib/jvm"};
static const char *const stores[] = {"/lib/security/cacerts", "/jre/lib/security/cacerts"};

/* The checksum covers the password "changeit" in UTF-16, a fixed text, and then the file. */
static const char checksum_prefix[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
static const char jks_start[] = "\xfe\xed\xfe\xed\0\0\0\2";

/* In PKCS #12 without a password, a certificate follows its type and two headers of four bytes. */
static const char certificate_type[] = "\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01\xa0\x82";

#define SIZE_OF(text) (sizeof(text) - 1)
#define AT_COUNT (SIZE_OF(checksum_prefix) + SIZE_OF(jks_start))

struct keystore {
    size_t size;
    uint32_t count;
    uint8_t bytes[STORE_MAX];
};

static void put(struct keystore *store, const void *data, size_t size)
{
    memcpy(store->bytes + store->size, data, size);
    store->size += size;
}

static void put_number(struct keystore *store, uint64_t number, size_t width)
{
    while (width-- > 0)
        store->bytes[store->size++] = (uint8_t)(number >> 8 * width);
}

static bool has_room(const struct keystore *store, size_t size)
{
    return store->size + size + ENTRY_HEAD_MAX + SHA1_SIZE <= STORE_MAX;
}

static bool put_entry(struct keystore *store, const void *certificate, size_t size)
{
    char alias[sizeof "hutch-4294967295"];

    if (!has_room(store, size))
        return false;
    snprintf(alias, sizeof alias, "hutch-%u", store->count++);
    put_number(store, JKS_TRUSTED_CERTIFICATE, 4);
    put_number(store, strlen(alias), 2);
    put(store, alias, strlen(alias));
    put_number(store, 0, 8); /* the time at which it was added */
    put(store, "\0\5X.509", SIZE_OF("\0\5X.509"));
    put_number(store, size, 4);
    put(store, certificate, size);
    return true;
}

static bool copy_jks(struct keystore *store, const uint8_t *old, size_t size)
{
    const size_t head = SIZE_OF(jks_start) + sizeof store->count;

    if (size < head + SHA1_SIZE || !has_room(store, size))
        return false;
    memcpy(&store->count, old + SIZE_OF(jks_start), sizeof store->count);
    store->count = ntohl(store->count);
    put(store, old + head, size - head - SHA1_SIZE);
    return true;
}

/* One that is encrypted shows no certificate, and is left alone. */
static bool copy_pkcs12(struct keystore *store, const uint8_t *old, size_t size)
{
    const size_t head = SIZE_OF(certificate_type) + 6;
    const uint8_t *end = old + size;

    while ((old = memmem(old, (size_t)(end - old), certificate_type, SIZE_OF(certificate_type))) &&
           (size_t)(end - old) >= head) {
        old += head;
        size_t length = (size_t)old[-2] << 8 | old[-1];
        if (length > (size_t)(end - old) || !put_entry(store, old, length))
            return false;
    }
    return store->count > 0;
}

static bool extend(struct keystore *store, const uint8_t *old, size_t old_size,
                   const char *certificate, size_t size)
{
    bool is_jks = old_size > SIZE_OF(jks_start) && memcmp(old, jks_start, SIZE_OF(jks_start)) == 0;

    store->size = store->count = 0;
    put(store, checksum_prefix, SIZE_OF(checksum_prefix));
    put(store, jks_start, SIZE_OF(jks_start));
    put_number(store, 0, sizeof store->count);
    if (!(is_jks ? copy_jks : copy_pkcs12)(store, old, old_size) ||
        !put_entry(store, certificate, size))
        return false;
    memcpy(store->bytes + AT_COUNT, &(uint32_t){htonl(store->count)}, sizeof store->count);
    sha1_of(store->bytes, store->size, store->bytes + store->size);
    store->size += SHA1_SIZE;
    return true;
}

/* Links lead several paths to one file, and the gate sends its CA again after a rollback. */
static bool is_covered(int fd)
{
    struct stat file, folder;

    return fstat(fd, &file) < 0 || stat(LINK_FOLDER, &folder) < 0 || file.st_dev == folder.st_dev;
}

static void cover(const char *path, const char *certificate, size_t size)
{
    static unsigned covered;
    int fd = covered < STORES_MAX ? open(path, O_RDONLY | O_NONBLOCK) : -1;

    if (fd < 0)
        return;
    uint8_t *old = malloc(STORE_MAX);
    struct keystore *store = malloc(sizeof *store);
    ssize_t old_size = old && store && !is_covered(fd) ? read(fd, old, STORE_MAX) : -1;
    char name[sizeof "cacerts-4294967295"];

    if (old_size > 0 && old_size < STORE_MAX &&
        extend(store, old, (size_t)old_size, certificate, size)) {
        snprintf(name, sizeof name, "cacerts-%u", ++covered);
        files_cover(path, name, (const char *)store->bytes + SIZE_OF(checksum_prefix),
                    store->size - SIZE_OF(checksum_prefix));
    }
    free(store);
    free(old);
    close(fd);
}

void keystores_add(const char *certificate, size_t size)
{
    char path[PATH_MAX];

    cover("/etc/ssl/certs/java/cacerts", certificate, size);
    for (size_t i = 0; i < sizeof homes / sizeof *homes; i++) {
        glob_t found;

        if (glob(homes[i], GLOB_NOSORT, NULL, &found) != 0)
            continue;
        for (size_t home = 0; home < found.gl_pathc; home++) {
            for (size_t store = 0; store < sizeof stores / sizeof *stores; store++) {
                snprintf(path, sizeof path, "%s%s", found.gl_pathv[home], stores[store]);
                cover(path, certificate, size);
            }
        }
        globfree(&found);
    }
}
