/* hutch gc: frees the space of what hutch no longer needs. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "builder/hermetic/context.h"
#include "builder/ship/unpacked.h"
#include "builder/store/checksum.h"
#include "builder/store/lease.h"
#include "launch/audit/audit.h"
#include "launch/disks/change_store.h"
#include "launch/run/folder.h"
#include "launch/snapshot/warm.h"
#include "verify/hints.h"

#define DEFAULT_AGE "30d"

/* A draft that no lock covers gets a day to finish. */
#define DRAFT_PREFIX ".hutch-"
#define DRAFT_SECONDS (24 * 60 * 60)

DEFINE_CLEANUP(FTS *, fts_close)

struct collection {
    struct arena *arena;
    time_t now, age;
    bool is_dry;
    const char *runs; /* holds a folder for each run, until its log has an ending */
};

/*
 * Runs start and end while gc works, so these are asked just before an entry is removed. Each says
 * whether it may go, and may take a lease that keeps users away until it is gone.
 */
static bool claim_leased(const struct collection *collection, const char *path, int *lease_out)
{
    (void)collection;
    return lease_take(path, LOCK_EX, lease_out) || (errno != EWOULDBLOCK && errno != ENOENT);
}

/* Any run may be writing such an entry, or about to read what it wrote. */
static bool claim_when_idle(const struct collection *collection, const char *path, int *lease_out)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings runs;

    return (folder_list_at(&arena, AT_FDCWD, collection->runs, &runs) ? runs.count == 0
                                                                      : errno == ENOENT) &&
           claim_leased(collection, path, lease_out);
}

/* A run reads a snapshot through one descriptor, and starts cold if it finds none. */
static bool claim_snapshot(const struct collection *collection, const char *path, int *lease_out)
{
    return text_starts_with(basename(path), DRAFT_PREFIX)
               ? claim_when_idle(collection, path, lease_out)
               : claim_leased(collection, path, lease_out);
}

/* The lease is a shared one, because readers take a log that is locked alone for a live run's. */
static bool claim_log(const struct collection *collection, const char *path, int *lease_out)
{
    AUTO_ARENA struct arena arena = {0};
    char *run = path_join(&arena, collection->runs, basename(path));

    if (!text_ends_with(run, AUDIT_SUFFIX))
        return claim_when_idle(collection, path, lease_out);
    run[strlen(run) - strlen(AUDIT_SUFFIX)] = '\0';
    return !file_exists(run) && errno == ENOENT &&
           (lease_take(path, LOCK_SH, lease_out) || (errno != EWOULDBLOCK && errno != ENOENT));
}

/* The summary goes first, since without its records it would say that they had been applied. */
static bool claim_changes(const struct collection *collection, const char *path, int *lease_out)
{
    AUTO_ARENA struct arena arena = {0};
    int stem = (int)strlen(path) - (int)strlen(CHANGE_RECORDS_SUFFIX);
    struct error ignored;

    return text_ends_with(path, CHANGE_RECORDS_SUFFIX) &&
           claim_leased(collection, path, lease_out) &&
           (collection->is_dry ||
            folder_remove_synced(arena_printf(&arena, "%.*s" CHANGE_SUMMARY_SUFFIX, stem, path),
                                 &ignored));
}

/* Of a run that changed nothing, or whose changes have been applied. */
static bool claim_summary(const struct collection *collection, const char *path, int *lease_out)
{
    AUTO_ARENA struct arena arena = {0};
    int stem = (int)strlen(path) - (int)strlen(CHANGE_SUMMARY_SUFFIX);

    if (text_ends_with(path, CHANGE_APPLIED_SUFFIX))
        return true;
    if (text_starts_with(basename(path), DRAFT_PREFIX))
        return claim_when_idle(collection, path, lease_out);
    return text_ends_with(path, CHANGE_SUMMARY_SUFFIX) &&
           !file_exists(arena_printf(&arena, "%.*s" CHANGE_RECORDS_SUFFIX, stem, path)) &&
           errno == ENOENT;
}

/* Keys, policy, volumes and recorded mismatches are in no area. */
static const struct gc_area {
    const char *name;
    const char *folder;
    const char *option; /* without which the area is left alone; or NULL */
    /* NULL if all who use the area hold STORE_USE_LOCK. */
    bool (*claim)(const struct collection *collection, const char *path, int *lease_out);
    enum home home;
    bool has_sections;  /* its entries lie one folder further down */
    bool is_unfinished; /* its entries go whatever their age */
} areas[] = {
    {"builds", CACHE_OF_BUILDS, .home = HOME_CACHE, .has_sections = true},
    {"rebuilds", CACHE_OF_REBUILDS, .home = HOME_CACHE, .has_sections = true},
    {"downloads", "store/partial", .home = HOME_CACHE, .is_unfinished = true},
    {"archives", CACHE_OF_ARCHIVES, .home = HOME_CACHE, .claim = claim_leased},
    {"host", "host", .home = HOME_STATE, .claim = claim_when_idle},
    {"hints", HINTS_FOLDER, .home = HOME_STATE, .claim = claim_when_idle},
    {"snapshots", WARM_FOLDER, .home = HOME_STATE, .claim = claim_snapshot},
    {"inputs", "store/sha256", .home = HOME_CACHE, .option = "inputs"},
    {"indexes", "debian", .home = HOME_CACHE, .option = "inputs"},
    {"audit", "audit", .home = HOME_STATE, .option = "audit", .claim = claim_log},
    {"changes", CHANGE_FOLDER, .home = HOME_STATE, .option = "changes", .claim = claim_changes},
    {"applied", CHANGE_FOLDER, .home = HOME_STATE, .claim = claim_summary},
};

struct freed {
    uint64_t entries, bytes;
};

static uint64_t disk_usage(const char *path)
{
    char *const start[] = {(char *)path, NULL};
    CLEANUP(auto_fts_close) FTS *walk = fts_open(start, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    uint64_t bytes = 0;

    for (const FTSENT *entry = NULL; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
    return bytes;
}

static bool is_garbage(const struct collection *collection, const struct gc_area *area,
                       const char *name, const struct stat *status)
{
    /* Reading a cached file is a use of it. Reading a log doesn't make the log any younger. */
    bool reads_count = area->home == HOME_CACHE && S_ISREG(status->st_mode);
    time_t age = collection->now - LARGER(status->st_mtime, reads_count ? status->st_atime : 0);

    if (area->is_unfinished || (area->home == HOME_CACHE && text_ends_with(name, CACHE_UNFINISHED)))
        return true;
    return age >= (text_starts_with(name, DRAFT_PREFIX) ? DRAFT_SECONDS : collection->age);
}

/* A folder first loses its name, so that half of it can never pass for the whole. */
static bool remove_entry(struct arena *arena, const char *path, struct error *err)
{
    const char *doomed = arena_printf(arena, "%s" CACHE_UNFINISHED, path);

    if (!folder_exists(path) || text_ends_with(path, CACHE_UNFINISHED))
        return folder_remove(path, err);
    return folder_remove(doomed, err) &&
           (rename(path, doomed) == 0 ||
            error_system(err, "can't remove %s", text_printable(path).s)) &&
           path_sync_name(path, err) && folder_remove(doomed, err);
}

static bool collect(const struct collection *collection, const struct gc_area *area,
                    const char *folder, bool holds_sections, struct freed *freed, struct error *err)
{
    bool has_removed = false;
    struct strings names;

    if (!folder_list(collection->arena, folder, &names, err))
        return err->system_errno == ENOENT;
    LIST_EACH (name, &names) {
        const char *path = path_join(collection->arena, folder, *name);
        AUTO_CLOSE int lease = -1;
        struct stat status;

        if (lstat(path, &status) < 0)
            continue;
        if (holds_sections && S_ISDIR(status.st_mode)) {
            if (!collect(collection, area, path, false, freed, err))
                return false;
        } else if (is_garbage(collection, area, *name, &status) &&
                   (!area->claim || area->claim(collection, path, &lease))) {
            /* A checksum, or the link with an unpacked archive's stamps, is no entry of its own. */
            freed->entries += !text_ends_with(*name, CHECKSUM_ENDING) && !S_ISLNK(status.st_mode);
            freed->bytes += disk_usage(path);
            has_removed = !collection->is_dry;
            if (has_removed && !remove_entry(collection->arena, path, err))
                return false;
        }
    }
    return !has_removed || folder_sync(folder, err);
}

static bool wait_for_builds(struct arena *arena, int *lock_out, struct error *err)
{
    const char *cache = NULL;

    if (!home_folder(arena, HOME_CACHE, "", &cache, err))
        return false;

    const char *path = path_join(arena, cache, STORE_USE_LOCK);
    if (file_lock(path, LOCK_EX | LOCK_NB, lock_out, err))
        return true;
    if (err->system_errno == EWOULDBLOCK)
        message_note("waiting for the builds that are using the cache");
    return file_lock(path, LOCK_EX, lock_out, err);
}

static void report(const struct invocation *call, const struct freed *freed)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &out, .indent_levels = 2};
    uint64_t total = 0;

    json_begin_object(&json, NULL);
    json_begin_object(&json, "areas");
    for (size_t i = 0; i < COUNT_OF(areas); i++) {
        json_begin_object(&json, areas[i].name);
        json_put_number(&json, "entries", freed[i].entries);
        json_put_number(&json, "bytes", freed[i].bytes);
        json_end_object(&json);
        if (freed[i].entries)
            buffer_printf(&text, "%-10s %6" PRIu64 " %-7s %10s\n", areas[i].name, freed[i].entries,
                          freed[i].entries == 1 ? "entry" : "entries",
                          units_size(freed[i].bytes).s);
        total += freed[i].bytes;
    }
    json_end_object(&json);
    json_put_number(&json, "bytes", total);
    json_put_bool(&json, "dry_run", option_given(call, "dry-run"));
    json_end_object(&json);
    buffer_printf(&text, "%s %s\n", option_given(call, "dry-run") ? "would free" : "freed",
                  units_size(total).s);
    fputs(buffer_text(option_wants_json(call) ? &out : &text), stdout);
}

static bool run_gc(struct invocation *call, struct error *err)
{
    const char *age = option_given(call, "unused") ? option_value(call, "unused") : DEFAULT_AGE;
    struct collection collection = {call->arena, .is_dry = option_given(call, "dry-run")};
    struct freed freed[COUNT_OF(areas)] = {{0}};
    AUTO_CLOSE int lock = -1;
    const char *folder = NULL;
    uint64_t age_ms = 0;
    struct strings live;
    struct timespec now;

    if (!units_parse_duration(age, &age_ms, err))
        return error_set(err, ERROR_USAGE, "--unused is \"%s\", and must be a duration such as 7d",
                         text_printable(age).s);
    if (!wait_for_builds(call->arena, &lock, err) ||
        !run_folder_sweep(call->arena, &collection.runs, &live, err))
        return false;
    clock_gettime(CLOCK_REALTIME, &now);
    collection.now = now.tv_sec;
    collection.age = (time_t)(age_ms / 1000);
    for (size_t i = 0; i < COUNT_OF(areas); i++) {
        const struct gc_area *area = &areas[i];

        if ((!area->option || option_given(call, area->option)) &&
            (!home_path(call->arena, area->home, area->folder, &folder, err) ||
             !collect(&collection, area, folder, area->has_sections, &freed[i], err)))
            return false;
    }
    report(call, freed);
    return true;
}

const struct command command_gc = {
    .name = "gc",
    .group = GROUP_HOST,
    .summary = "free the space of what is no longer needed",
    .description =
        "Removes what killed runs and builds left, and build results that have not been\n"
        "used for a while. Downloaded inputs stay unless you ask, since mirrors drop old\n"
        "versions; so do audit logs, and changes that wait to be applied. Keys, policy and\n"
        "volumes always stay.",
    .examples = "hutch gc\n"
                "hutch gc --unused 0s --inputs --dry-run\n"
                "hutch gc --unused 90d --audit",
    .options =
        (const struct command_option[]){
            {"unused", "DURATION",
             .help = "for how long it must have lain unused; " DEFAULT_AGE " by default"},
            {"inputs", .help = "also remove downloaded packages, sources and indexes"},
            {"audit", .help = "also remove the logs of runs that have ended"},
            {"changes", .help = "also remove guests' changes that were never applied"},
            {"dry-run", .help = "only say what would be freed"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .run = run_gc,
};
