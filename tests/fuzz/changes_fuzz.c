/*
 * Whatever records a change set has, showing it drives no terminal. Applying it writes only in its
 * folder, makes no repository, and either changes nothing or can be repeated.
 */
#include <fcntl.h>
#include <ftw.h>
#include <git2.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/disks/reserved_name.h"
#include "tests/support/fuzz.h"
#include "workspace/apply.h"
#include "workspace/review.h"

static char top[64];
static uint64_t sum;

static void show(const struct change_set *set, const char *format)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    bool is_whole = false;
    struct error err;

    fuzz_require(review_write(out, format, set, &is_whole, &err) && fclose(out) == 0);
    fuzz_require(text_valid_length(text, size) == size && strlen(text) == size &&
                 !strpbrk(text, "\a\b\033\177") && !strstr(text, "\342\200\256"));
    free(text);
}

static int check_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    const char *inner = path + strlen(top);

    (void)kind;
    fuzz_require(place->level == 0 || path_is_within(inner, "/work"));
    fuzz_require(!strcasestr(inner, "/.git/") && !text_ends_with(inner, "/.git"));
    fuzz_require(!S_ISDIR(status->st_mode) || !reserved_by_shape(AT_FDCWD, path, NULL));
    sum += status->st_ino * (1 + strlen(path)) * status->st_mode;
    return 0;
}

static uint64_t check_folder(void)
{
    sum = 0;
    fuzz_require(nftw(top, check_entry, 16, FTW_PHYS) == 0);
    return sum;
}

/* What the sample's run found, and a link that leads out. */
static void fill(struct arena *arena, const char *folder)
{
    struct strings names = strings_split(arena, "edited gone/file swapped/file tool", " ");
    struct error err;

    LIST_EACH (name, &names) {
        const char *path = path_join(arena, folder, *name);

        fuzz_require(folder_make(path_parent(arena, path), 0700, &err) &&
                     file_write(path, bytes_of_text("old\n"), 0600, DRAFT_PASSING, &err));
    }
    fuzz_require(symlink("..", path_join(arena, folder, "up")) == 0);
}

static void apply(struct change_set *set)
{
    struct selection selection;
    struct error err;

    /* In memory, where a sync costs nothing. */
    snprintf(top, sizeof top, "/dev/shm/hutch-fuzz-XXXXXX");
    fuzz_require(mkdtemp(top));

    const char *path = path_join(set->arena, top, "work");
    fill(set->arena, path);
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t before = check_folder();
    change_set_check_repositories(set, folder);
    fuzz_require(selection_make(set, &(struct strings){0}, true, &selection, &err));

    bool is_applied = apply_to_folder(set, &selection, folder, &err);
    uint64_t after = check_folder();
    fuzz_require(is_applied
                     ? apply_to_folder(set, &selection, folder, &err) && check_folder() == after
                     : after == before);
    fuzz_require(folder_remove(top, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sink nowhere;
    AUTO_ARENA struct arena arena = {0};
    const struct bytes input = {(const char *)data, size};
    struct change_set set = {&arena,
                             .summary = {"run", "name", "grant", "image", .folder = "/work"}};
    struct change_summary summary;
    struct error err;

    if (!nowhere.fd) {
        nowhere = sink_open(open("/dev/null", O_WRONLY | O_CLOEXEC));
        message_never_wait(&nowhere);
        git_libgit2_init();
    }
    if (change_summary_parse(&arena, input, &summary, &err) || !change_set_parse(&set, input, &err))
        return 0;
    show(&set, "text");
    show(&set, "patch");
    show(&set, "json");
    apply(&set);
    return 0;
}
