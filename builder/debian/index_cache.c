/* Loads indexes from the store, by way of their tables in the cache. */

#include "base/folder.h"
#include "base/text.h"
#include "builder/debian/control.h"
#include "builder/debian/index.h"
#include "builder/store/checksum.h"

#define TABLE_FORMAT "2"
#define TABLE_SIZE_MAX (256 * MIB) /* twelve times that of all of Debian */

static bool tabulate(void *table, struct bytes records, struct error *err)
{
    if (((struct buffer *)table)->size > TABLE_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "it lists more than %s of packages",
                         units_size(TABLE_SIZE_MAX).s);
    return index_tabulate(records, table, err);
}

static bool make_table(const struct store *store, const struct lock_suite *suite,
                       struct buffer *table, struct error *err)
{
    AUTO_CLOSE int fd = -1;

    if (!store_open_file(store, &suite->index.digest, &fd, err) ||
        !control_read_compressed(fd, "\n\n", tabulate, table, err))
        return error_wrap(err, "the index of %s", suite->name);
    return true;
}

/* NULL for one that is absent or damaged. */
static char *read_table(struct arena *arena, const char *path)
{
    AUTO_CLOSE int fd = -1;
    struct error ignored;
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, &ignored) || size > TABLE_SIZE_MAX ||
        !checksum_holds(path, NULL))
        return NULL;
    char *table = arena_array(arena, size + 1, 1);
    return fd_read_at(fd, table, size, 0, &ignored) ? table : NULL;
}

static bool write_table(const char *path, const struct buffer *table, struct error *err)
{
    return file_write(path, buffer_bytes(table), 0644, DRAFT_REPLACE, err) &&
           checksum_record(path, path, NULL, err);
}

/* The linter and the language server read this list, to complete and check names offline. */
static bool write_names(const struct debian_index *index, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};

    LIST_EACH (row, &index->rows)
        *list_push(&arena, &names) = (*row)->name;
    strings_sort_unique(&names);
    *list_push(&arena, &names) = "";
    return file_write(path, bytes_of_text(strings_join(&arena, &names, "\n")), 0644, DRAFT_REPLACE,
                      err);
}

/* FOLDER is NULL to leave the cache alone. *IS_NEW is set if the table had to be made. */
static bool add_suite(struct arena *arena, const struct store *store,
                      const struct lock_suite *suite, const char *folder,
                      struct debian_index *index, bool *is_new, struct error *err)
{
    AUTO_BUFFER struct buffer made = {0};
    const char *path = folder ? arena_printf(arena, "%s/table-" TABLE_FORMAT "-%s", folder,
                                             digest_hex(&suite->index.digest).s)
                              : NULL;
    char *table = path ? read_table(arena, path) : NULL;

    if (!table) {
        if (!make_table(store, suite, &made, err))
            return false;
        table = arena_copy(arena, made.data, made.size);
        *is_new = true;
        if (path && !write_table(path, &made, err))
            return false;
    }
    return index_add_table(arena, index, suite->name, table, err) ||
           error_wrap(err, "the index of %s", suite->name);
}

bool index_load(struct arena *arena, const struct store *store, const struct lock *lock,
                enum index_source source, struct debian_index *index_out, struct error *err)
{
    const char *folder = NULL;
    bool is_new = false;

    *index_out = (struct debian_index){0};
    if (source == INDEX_CACHED && !home_folder(arena, HOME_CACHE, DEBIAN_CACHE, &folder, err))
        return false;
    LIST_EACH (suite, &lock->suites)
        if (!add_suite(arena, store, suite, folder, index_out, &is_new, err))
            return false;

    const char *names = folder ? path_join(arena, folder, "package-names") : NULL;
    if (names && (is_new || !file_exists(names)) && !write_names(index_out, names, err))
        return false;
    return index_finish(arena, index_out, err);
}
