/* A hermetic step: naming what it may see by a digest, running it once, and keeping its result. */
#include "builder/hermetic/step.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/hermetic/cache.h"
#include "builder/hermetic/execute.h"
#include "builder/hermetic/result.h"
#include "builder/hermetic/stage.h"
#include "builder/hermetic/toolchain.h"
#include "builder/parallel.h"
#include "builder/tree/host.h"
#include "builder/tree/pack.h"

/* The one file in the cache's entry for a step that gives a tree. */
#define TREE_FILE "tree"

struct step_job {
    struct build *build;
    const struct step *step;
    struct tree *stage; /* the script, the kit's files and the inputs */
    bool has_run;

    /* At most one of these is set, for a caller that wants more than the folder. */
    struct step_file *file;
    struct tree **tree_out;
};

/* Covers all that the step can see and nothing else: not the kit's digest, nor the lock's time. */
static bool make_key(const struct step_job *job, struct digest *key_out, struct error *err)
{
    const struct step *step = job->step;
    struct hasher hasher = hasher_start();
    struct digest parts[4] = {tree_digest(job->stage->top)};

    if (!toolchain_digest(job->build->lock, step->toolchain, &parts[1], err))
        return false;
    if (step->feed.write)
        parts[2] = step->feed.digest;
    if (step->files)
        parts[3] = tree_digest(step->files->top);
    hasher_add(&hasher, parts, sizeof parts);
    LIST_EACH (variable, &step->environment)
        hasher_add_text(&hasher, *variable);
    if (job->tree_out)
        hasher_add_text(&hasher, TREE_FILE);
    if (step->is_varied) {
        uint64_t never_again[] = {(uint64_t)time(NULL), clock_microseconds(), (uint64_t)getpid()};
        hasher_add(&hasher, never_again, sizeof never_again);
    }
    *key_out = hasher_finish(&hasher);
    return true;
}

/* On a disk that discards what is freed, removing a kernel's tree takes minutes. */
static bool fits_in_memory(uint64_t size)
{
    uint64_t free_memory = (uint64_t)sysconf(_SC_AVPHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    return size > 0 && size <= free_memory / 4;
}

/* Writes what is the step's alone to SANDBOX's stage, and finds its root. */
static bool prepare(const struct step_job *job, struct sandbox *sandbox, struct error *err)
{
    const struct step *step = job->step;
    struct tree *tree = tree_new(job->stage->arena);

    if (step->files) {
        if (!toolchain_install(job->build, step->toolchain, tree, err) ||
            !tree_graft(tree, "/", step->files->top, NULL, TREE_REPLACE | TREE_FOLLOW, err))
            return false;
        const struct node *out = tree_find(tree, "/out");
        if (out && node_children(out))
            return error_set(err, ERROR_INVALID, "no file may go to /out, which starts empty");
    } else if (!toolchain_folder(job->build, step->toolchain, &sandbox->toolchain, err)) {
        return false;
    }
    /* This also refuses a link in place of a folder, which bubblewrap would follow on the host. */
    if (!sandbox_furnish(tree, err) || !tree_graft(tree, "/", job->stage->top, NULL, 0, err) ||
        !folder_make(sandbox->stage, 0755, err) || !folder_make(sandbox->out, 0755, err) ||
        !tree_write_folder(tree->top, sandbox->stage, SANDBOX_TIME, err))
        return false;
    return chmod(sandbox->out, 0755) == 0 ||
           error_system(err, "can't write %s", text_printable(sandbox->out).s);
}

static bool run(void *context, const struct cache_draft *draft, struct error *err)
{
    struct step_job *job = context;
    struct arena *arena = job->stage->arena;
    struct sandbox sandbox = {
        .stage = path_join(arena, draft->work, "stage"),
        .out = job->tree_out ? path_join(arena, draft->work, "files") : draft->out,
        .environment = job->step->environment,
        .jobs = parallel_processors() + job->step->is_varied,
        .builds_in_memory = fits_in_memory(job->step->work_size),
    };

    job->has_run = true;
    if (!stage_check(job->build, job->step, err) || !prepare(job, &sandbox, err))
        return error_wrap(err, "%s", job->step->title);
    if (job->step->is_varied)
        sleep(1); /* so that even a clock in whole seconds has moved since the usual run */
    if (!sandbox_execute(&sandbox, job->step, draft->log, err))
        return false;
    if ((job->file && !result_examine(sandbox.out, job->file, draft->files, err)) ||
        (job->tree_out && !result_pack(sandbox.out, path_join(arena, draft->out, TREE_FILE), err)))
        return error_wrap(err, "%s", job->step->title);
    return true;
}

/* Gives the caller what it wants of ENTRY. */
static bool take(const struct step_job *job, const struct cache_entry *entry, struct error *err)
{
    struct arena *arena = job->build->arena;

    if (job->tree_out)
        return pack_load(arena, path_join(arena, entry->path, TREE_FILE), job->tree_out, err);
    if (!job->file)
        return true;
    const struct node *file = tree_find(entry->files, tree_join(arena, "/", job->file->name));
    if (!file)
        return error_set(err, ERROR_FAILED, "%s lacks %s", text_printable(entry->path).s,
                         job->file->name);
    job->file->path = path_join(arena, entry->path, job->file->name);
    job->file->digest = file->digest;
    return true;
}

static bool obtain(struct step_job job, const char **folder_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct build *build = job.build;
    struct cache_request request = {
        .folder = path_join(&arena, build->cache, "steps"),
        .name = job.step->name,
        .title = job.step->title,
        .make = run,
        .context = &job,
        .sweeper = &build->sweeper,
        .is_used_once = job.step->is_varied,
    };
    struct cache_entry entry;

    job.stage = tree_new(&arena);
    if (!stage_fill(job.stage, build, job.step, err) || !make_key(&job, &request.key, err))
        return error_wrap(err, "%s", job.step->title);
    if (!cache_obtain(build->arena, &request, &entry, err) || !take(&job, &entry, err))
        return false;
    *folder_out = entry.path;
    build->steps_reused += !job.has_run;
    return true;
}

bool step_run(struct build *build, const struct step *step, const char **folder_out,
              struct error *err)
{
    return obtain((struct step_job){.build = build, .step = step}, folder_out, err);
}

bool step_run_for_file(struct build *build, const struct step *step, struct step_file *file,
                       struct error *err)
{
    const char *folder = NULL;

    return obtain((struct step_job){build, step, .file = file}, &folder, err);
}

bool step_run_for_tree(struct build *build, const struct step *step, struct tree **tree_out,
                       struct error *err)
{
    const char *folder = NULL;

    return obtain((struct step_job){build, step, .tree_out = tree_out}, &folder, err);
}
