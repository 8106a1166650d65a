/* A hermetic step: naming what it may see by a digest, running it once, and keeping its result. */
#include "builder/hermetic/step.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/hermetic/cache.h"
#include "builder/hermetic/execute.h"
#include "builder/hermetic/stage.h"
#include "builder/hermetic/toolchain.h"
#include "builder/parallel.h"
#include "builder/tree/host.h"
#include "builder/tree/pack.h"

/* The one file in the cache's entry for a step that gives a tree. */
#define TREE_FILE "tree"

struct job {
    struct build *build;
    const struct step *step;
    struct tree *stage;     /* the script, the kit's files and the inputs */
    struct step_file *file; /* the one file that is wanted of it, if any */
    bool gives_tree, has_run;
};

/* Covers all that the step can see and nothing else: not the kit's digest, nor the lock's time. */
static bool make_key(const struct job *job, struct digest *key_out, struct error *err)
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
    if (job->gives_tree)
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
static bool prepare(const struct job *job, struct sandbox *sandbox, struct error *err)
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

static bool scan_output(void *context, struct tree *tree, struct spool *spool, struct error *err)
{
    const struct sandbox *sandbox = context;

    (void)spool;
    chmod(sandbox->out, 0755); /* the script may have changed the mode */
    return tree_scan(tree, "/", sandbox->out, &(struct tree_scan){.keeps_modes = true}, err);
}

/* The disk can write the file while it is hashed, and the cache's sync then finds little to do. */
static bool hash_file(struct arena *arena, const char *folder, struct step_file *file,
                      struct error *err)
{
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    if (!file_open(path_join(arena, folder, file->name), &fd, &size, err))
        return false;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE); /* only for speed, so it may fail */
    return digest_range(fd, 0, size, &file->digest, err);
}

static bool run(void *context, const struct cache_draft *draft, struct error *err)
{
    struct job *job = context;
    struct arena *arena = job->stage->arena;
    struct sandbox sandbox = {
        .stage = path_join(arena, draft->work, "stage"),
        .out = job->gives_tree ? path_join(arena, draft->work, "files") : draft->out,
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
    if ((job->file && !hash_file(arena, sandbox.out, job->file, err)) ||
        (job->gives_tree &&
         !pack_make(path_join(arena, draft->out, TREE_FILE), scan_output, &sandbox, err)))
        return error_wrap(err, "%s", job->step->title);
    return true;
}

static bool obtain(struct job job, const char **folder_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct cache_request request = {
        .folder = path_join(&arena, job.build->cache, "steps"),
        .name = job.step->name,
        .title = job.step->title,
        .make = run,
        .context = &job,
        .sweeper = &job.build->sweeper,
    };

    job.stage = tree_new(&arena);
    if (!stage_fill(job.stage, job.build, job.step, err) || !make_key(&job, &request.key, err))
        return error_wrap(err, "%s", job.step->title);
    if (!cache_obtain(job.build->arena, &request, folder_out, err))
        return false;
    job.build->steps_reused += !job.has_run;
    return job.has_run || !job.file || hash_file(&arena, *folder_out, job.file, err);
}

bool step_run(struct build *build, const struct step *step, const char **folder_out,
              struct error *err)
{
    return obtain((struct job){build, step, .gives_tree = false}, folder_out, err);
}

bool step_run_for_file(struct build *build, const struct step *step, struct step_file *file,
                       struct error *err)
{
    const char *folder = NULL;

    if (!obtain((struct job){build, step, .file = file}, &folder, err))
        return false;
    file->path = path_join(build->arena, folder, file->name);
    return true;
}

bool step_run_for_tree(struct build *build, const struct step *step, struct tree **tree_out,
                       struct error *err)
{
    const struct job job = {build, step, .gives_tree = true};
    const char *folder = NULL;

    if (!obtain(job, &folder, err))
        return false;

    /* A result that is damaged, or of another version, is made anew. */
    const char *path = path_join(build->arena, folder, TREE_FILE);
    if (pack_load(build->arena, path, tree_out, err))
        return true;
    sweeper_wait(&build->sweeper);
    return folder_remove(folder, err) && obtain(job, &folder, err) &&
           pack_load(build->arena, path, tree_out, err);
}
