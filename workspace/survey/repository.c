/* Writes a guest's .git folder from nothing, so that only what is named here can be in it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"
#include "launch/disks/input.h"
#include "workspace/survey/checkout.h"
#include "workspace/survey/git.h"

#define HEX "0123456789abcdef"
#define SHA256_ID_LENGTH 64

/* An index entry's flags. */
enum { INDEX_NAME_MASK = 0xfff, INDEX_IS_EXTENDED = 0x4000, INDEX_SKIPS_WORKTREE = 0x4000 };

/* guest/commits.c reads new commits, and needs them loose and uncompressed for that. */
static const char settings[] = "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
                               "[user]\n\tname = hutch\n\temail = hutch@localhost\n"
                               "[core]\n\tbare = false\n\tlooseCompression = 0\n";

/* None of these files outlasts the start of the run, so none is synced. */
static bool put(const char *folder, const char *name, struct bytes content, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_join(&arena, folder, name);

    return folder_make_passing(path_parent(&arena, path), 0700, err) &&
           file_write(path, content, 0600, DRAFT_PASSING, err);
}

static bool uses_sha256(const struct host_checkout *checkout)
{
    return checkout->commit && strlen(checkout->commit) == SHA256_ID_LENGTH;
}

/* "core.NAME\nVALUE". These decide whether a file counts as changed, and are single words. */
static void take_setting(void *config, char *piece)
{
    const char *value = strchr(piece, '\n');

    if (value && !value[1 + strspn(value + 1, "abcdefghijklmnopqrstuvwxyz")])
        buffer_printf(config, "\t%.*s = %s\n", (int)(value - piece) - (int)strlen("core."),
                      piece + strlen("core."), value + 1);
}

static bool write_git_config(const struct host_checkout *checkout, const char *folder,
                             struct error *err)
{
    AUTO_BUFFER struct buffer config = {0};

    buffer_printf(&config, "%s%s\trepositoryFormatVersion = %d\n",
                  uses_sha256(checkout) ? "[extensions]\n\tobjectFormat = sha256\n" : "", settings,
                  uses_sha256(checkout));
    return git_ask(&(struct git_question){checkout->top,
                                          "config -z --get-regexp ^core\\.(autocrlf|eol|filemode)$",
                                          .may_fail = true, .take = take_setting,
                                          .context = &config},
                   err) &&
           put(folder, "config", buffer_bytes(&config), err);
}

static bool write_head(struct arena *arena, const struct host_checkout *checkout,
                       const char *folder, struct error *err)
{
    const char *branch =
        checkout->branch || checkout->commit ? checkout->branch : "refs/heads/main";

    return folder_make_passing(path_join(arena, folder, "refs/heads"), 0700, err) &&
           (!branch ||
            put(folder, "HEAD", bytes_of_text(arena_printf(arena, "ref: %s\n", branch)), err)) &&
           (!checkout->commit ||
            put(folder, branch ? branch : "HEAD",
                bytes_of_text(arena_printf(arena, "%s\n", checkout->commit)), err));
}

/* The commits at which a shallow clone's history ends. */
static bool write_shallow(struct arena *arena, const struct host_checkout *checkout,
                          const char *folder, struct error *err)
{
    const char *ids = setting_read(arena, path_join(arena, checkout->common, "shallow"));

    return strcspn(ids, "\n") != strlen(checkout->commit) || ids[strspn(ids, HEX "\n")] ||
           put(folder, "shallow", bytes_of_text(arena_printf(arena, "%s\n", ids)), err);
}

/* Git packs in the new repository, which only borrows the host's objects, and so writes none there.
 */
static bool write_pack(struct arena *arena, const struct host_checkout *checkout,
                       const char *folder, struct error *err)
{
    return git_folder_check_objects(checkout, err) && write_shallow(arena, checkout, folder, err) &&
           put(folder, "objects/info/alternates",
               bytes_of_text(arena_printf(arena, "%s/objects\n", checkout->common)), err) &&
           git_ask(
               &(struct git_question){
                   folder,
                   "--git-dir=. pack-objects -q --revs --missing=allow-any --window=0 "
                   "--compression=1 --delta-base-offset objects/pack/pack",
                   .input = arena_printf(arena, "%s\n", checkout->commit)},
               err) &&
           folder_remove(path_join(arena, folder, "objects/info/alternates"), err);
}

struct index_writing {
    const struct host_checkout *checkout;
    struct buffer bytes;
    uint32_t count;
};

static void put_number(struct buffer *out, uint32_t number, size_t width)
{
    uint32_t ordered = htonl(number);

    buffer_append(out, (const char *)&ordered + sizeof ordered - width, width);
}

/* "MODE TYPE ID\tPATH". A file that is as HEAD has it gets the status that the guest will see. */
static void take_file(void *context, char *piece)
{
    static const struct tracked_path unknown;
    struct index_writing *index = context;
    const char *path = strchr(piece, '\t') + 1;
    const char *id = strchr(strchr(piece, ' ') + 1, ' ') + 1;
    const struct tracked_path *file = map_get(&index->checkout->tracked, path);
    size_t start = index->bytes.size, id_length = (size_t)(path - 1 - id), id_size = 0;
    bool is_skipped = file && file->is_skipped;
    unsigned char raw_id[SHA256_ID_LENGTH / 2];

    if (!file || !file->guests_inode || strncmp(file->id, id, id_length) != 0)
        file = &unknown;

    uint32_t seconds = (uint32_t)file->modified.tv_sec, rest = (uint32_t)file->modified.tv_nsec;
    const uint32_t status[] = {seconds,
                               rest,
                               seconds,
                               rest,
                               0,
                               file->guests_inode,
                               (uint32_t)strtoul(piece, NULL, 8),
                               INPUT_OWNER,
                               INPUT_OWNER,
                               file->size};
    for (size_t i = 0; i < COUNT_OF(status); i++)
        put_number(&index->bytes, status[i], 4);
    sodium_hex2bin(raw_id, sizeof raw_id, id, id_length, NULL, &id_size, NULL);
    buffer_append(&index->bytes, raw_id, id_size);
    put_number(
        &index->bytes,
        (uint32_t)SMALLER(strlen(path), INDEX_NAME_MASK) | (is_skipped ? INDEX_IS_EXTENDED : 0), 2);
    put_number(&index->bytes, INDEX_SKIPS_WORKTREE, is_skipped ? 2 : 0);
    buffer_append_text(&index->bytes, path);
    buffer_append(&index->bytes, (char[8]){0}, 8 - (index->bytes.size - start) % 8);
    index->count++;
}

/* It is HEAD's tree, so what is only staged stays out. Git rereads what is as new as its index. */
static bool write_index(struct arena *arena, const struct host_checkout *checkout,
                        const char *folder, struct timespec begun, struct error *err)
{
    struct index_writing index = {.checkout = checkout};
    unsigned char sum[EVP_MAX_MD_SIZE];
    size_t sum_size = 0;

    buffer_append(&index.bytes, "DIRC\0\0\0\3\0\0\0\0", 12);
    bool is_listed =
        git_ask(&(struct git_question){checkout->top, "ls-tree -r -z", checkout->commit,
                                       .take = take_file, .context = &index},
                err);
    AUTO_BUFFER struct buffer bytes = index.bytes;
    memcpy(bytes.data + 8, &(uint32_t){htonl(index.count)}, sizeof index.count);
    EVP_Q_digest(NULL, uses_sha256(checkout) ? "SHA256" : "SHA1", NULL, bytes.data, bytes.size, sum,
                 &sum_size);
    buffer_append(&bytes, sum, sum_size);
    return is_listed && put(folder, "index", buffer_bytes(&bytes), err) &&
           (utimensat(AT_FDCWD, path_join(arena, folder, "index"),
                      (struct timespec[]){begun, begun}, 0) == 0 ||
            error_system(err, "can't date the guest's index"));
}

bool repository_write(const struct host_checkout *checkout, const char *folder,
                      const char *more_excludes, struct timespec begun, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return folder_make_passing(path_join(&arena, folder, "objects/pack"), 0700, err) &&
           write_git_config(checkout, folder, err) && write_head(&arena, checkout, folder, err) &&
           put(folder, "info/exclude",
               bytes_of_text(arena_printf(&arena, "%s\n%s", checkout->excludes, more_excludes)),
               err) &&
           (!checkout->commit || (write_pack(&arena, checkout, folder, err) &&
                                  write_index(&arena, checkout, folder, begun, err)));
}
