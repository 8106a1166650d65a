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
#include "builder/hermetic/result.h"
#include "builder/hermetic/sandbox.h"
#include "builder/hermetic/stage.h"
#include "builder/hermetic/toolchain.h"
#include "builder/tree/compare.h"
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

static bool is_foreign(const struct step_job *job)
{
    return job->step->is_foreign || job->step->base || job->build->has_foreign_kit;
}

/* Covers all that the step can see and nothing else: not the kit's digest, nor the lock's time. */
static bool hash_inputs(const struct build *build, const struct step *step, struct tree *stage,
                        struct hasher *hasher, struct error *err)
{
    struct digest parts[4] = {0};

    if (!stage_fill(stage, build, step, err) ||
        (step->toolchain && !toolchain_digest(build->lock, step->toolchain, &parts[1], err)))
        return false;
    parts[0] = tree_digest(stage->top);
    if (step->feed.write)
        parts[2] = step->feed.digest;
    if (step->files)
        parts[3] = tree_digest(step->files->top);
    hasher_add(hasher, parts, sizeof parts);
    if (step->base) {
        struct digest base = tree_digest(step->base->top);
        hasher_add(hasher, &base, sizeof base);
    }
    LIST_EACH (variable, &step->environment)
        hasher_add_text(hasher, *variable);
    return true;
}

bool step_key(const struct build *build, const struct step *step, struct digest *key_out,
              struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct hasher hasher = hasher_start();
    bool is_hashed = hash_inputs(build, step, tree_new(&arena), &hasher, err);

    *key_out = hasher_finish(&hasher);
    return is_hashed;
}

/* Fills the job's stage as well. */
static bool make_key(const struct step_job *job, struct digest *key_out, struct error *err)
{
    const struct kernel_donor *donor = &job->build->donor;
    struct hasher hasher = hasher_start();
    bool is_hashed = hash_inputs(job->build, job->step, job->stage, &hasher, err);

    if (job->tree_out)
        hasher_add_text(&hasher, TREE_FILE);
    /* It may run on the donor's kernel, which a build that names no donor must owe nothing to. */
    if (donor->kernel && is_foreign(job))
        hasher_add(&hasher, &donor->image, sizeof donor->image);
    if (job->step->is_varied) {
        uint64_t never_again[] = {(uint64_t)time(NULL), clock_microseconds(), (uint64_t)getpid()};
        hasher_add(&hasher, never_again, sizeof never_again);
    }
    *key_out = hasher_finish(&hasher);
    return is_hashed;
}

/* On a disk that discards what is freed, removing a kernel's tree takes minutes. */
static bool fits_in_memory(uint64_t size)
{
    uint64_t free_memory = (uint64_t)sysconf(_SC_AVPHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    return size > 0 && size <= free_memory / 4;
}

/* What the step sees: with its toolchain, or without, if that is mounted beneath. */
static bool lay_root(const struct step_job *job, bool has_toolchain, struct tree *tree,
                     struct error *err)
{
    const struct step *step = job->step;

    if (step->base && !tree_graft(tree, "/", step->base->top,
                                  origin_new(tree->arena, ORIGIN_BASE, "the base"), 0, err))
        return false;
    if ((has_toolchain && step->toolchain &&
         !toolchain_install(job->build, step->toolchain, tree, err)) ||
        (step->files &&
         !tree_graft(tree, "/", step->files->top, NULL, TREE_REPLACE | TREE_FOLLOW, err)))
        return false;
    const struct node *out = tree_find(tree, "/out");
    if (out && node_children(out))
        return error_set(err, ERROR_INVALID, "no file may go to /out, which starts empty");
    /* This also refuses a link in place of a folder, which bubblewrap would follow on the host. */
    return sandbox_furnish(tree, err) && tree_graft(tree, "/", job->stage->top, NULL, 0, err);
}

static bool run_on_host(const struct step_job *job, const struct cache_draft *draft,
                        struct step_log *log, int *status_out, struct error *err)
{
    const struct step *step = job->step;
    struct arena *arena = job->stage->arena;
    struct tree *root = tree_new(arena);
    struct sandbox sandbox = {
        .stage = path_join(arena, draft->work, "stage"),
        .out = job->tree_out ? path_join(arena, draft->work, "files") : draft->out,
        .builds_in_memory = fits_in_memory(step->work_size),
    };

    if ((!step->files && !toolchain_folder(job->build, step->toolchain, &sandbox.toolchain, err)) ||
        !lay_root(job, step->files != NULL, root, err) ||
        !folder_make_passing(sandbox.stage, 0755, err) ||
        !folder_make_passing(sandbox.out, 0755, err) ||
        !tree_write_folder(root->top, sandbox.stage, SANDBOX_TIME, err))
        return false;
    if (chmod(sandbox.out, 0755) < 0)
        return error_system(err, "can't write %s", text_printable(sandbox.out).s);
    return sandbox_execute(&sandbox, step, log, status_out, err) &&
           (*status_out != 0 || !job->tree_out ||
            result_pack(sandbox.out, path_join(arena, draft->out, TREE_FILE), err));
}

static bool run_in_machine(const struct step_job *job, const struct cache_draft *draft,
                           struct step_log *log, int *status_out, struct error *err)
{
    struct arena *arena = job->stage->arena;
    struct tree *root = tree_new(arena), *out = NULL;
    const struct machine_job sent = {
        job->step, root, draft->work,
        path_join(arena, job->tree_out ? draft->out : draft->work, TREE_FILE)};

    return lay_root(job, true, root, err) &&
           job->build->steps.runner->execute(job->build, &sent, log, status_out, err) &&
           (*status_out != 0 || job->tree_out ||
            (pack_load(arena, sent.pack, &out, err) && folder_make_passing(draft->out, 0755, err) &&
             tree_write_folder(out->top, draft->out, SANDBOX_TIME, err)));
}

static bool explain_failure(const struct step_job *job, int status, const struct step_log *log,
                            const char *log_path, struct error *err)
{
    AUTO_BUFFER struct buffer tail = {0};

    step_log_tail(log, &tail);
    error_record(err, ERROR_FAILED, "%s failed with status %d%s%s", job->step->title, status,
                 tail.size ? "; its log ends:" : ", and printed nothing", buffer_text(&tail));
    if (text_starts_with(buffer_text(&tail), "\nbwrap: "))
        return error_help(err, "build steps need user namespaces; `hutch doctor` checks this host");
    return tail.size > 0 && error_help(err, "the whole log is in %s", log_path);
}

static bool choose_place(const struct step_job *job, bool *is_in_machine_out, struct error *err)
{
    const struct step_settings *steps = &job->build->steps;

    if (!is_foreign(job) || steps->place == STEPS_ON_HOST)
        return true;
    return steps->runner ? steps->runner->is_wanted(job->build, is_in_machine_out, err)
                         : error_set(err, ERROR_FAILED, "this command can't boot a microVM for it");
}

static bool run(void *context, const struct cache_draft *draft, struct error *err)
{
    struct step_job *job = context;
    const struct step *step = job->step;
    AUTO_CLOSE int file = open(draft->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CLEANUP(step_log_free) struct step_log log = {.fd = file};
    bool is_in_machine = false;
    int status = 0;

    if (file < 0)
        return error_system(err, "can't write %s", text_printable(draft->log).s);
    job->has_run = true;
    if (step->is_varied)
        sleep(1); /* so that even a clock in whole seconds has moved since the usual run */
    if (!stage_check(job->build, step, err) || !choose_place(job, &is_in_machine, err) ||
        !(is_in_machine ? run_in_machine : run_on_host)(job, draft, &log, &status, err) ||
        !step_log_add(&log, (struct bytes){0}, err))
        return error_wrap(err, "%s", step->title);
    if (status != 0)
        return explain_failure(job, status, &log, draft->log, err);
    return !job->file || result_examine(draft->out, job->file, draft->files, err) ||
           error_wrap(err, "%s", step->title);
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
    if (!make_key(&job, &request.key, err))
        return error_wrap(err, "%s", job.step->title);
    if (!cache_obtain(build->arena, &request, &entry, err) || !take(&job, &entry, err))
        return false;
    *folder_out = entry.path;
    if (is_foreign(&job))
        *list_push(build->arena, &build->foreign_results) = entry.path;
    if (job.has_run)
        map_put(build->arena, &build->steps_run, entry.path, build);
    build->steps_reused += !map_get(&build->steps_run, entry.path);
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

bool step_check(struct build *build, const struct step *step, const struct tree *first,
                struct error *err)
{
    AUTO_BUFFER struct buffer differences = {0};
    struct step varied = *step;
    struct tree *second = NULL;
    const char *folder = NULL;

    if (!build->checks_steps)
        return true;
    varied.is_varied = true;
    if (!obtain((struct step_job){build, &varied, .tree_out = &second}, &folder, err) ||
        !tree_describe_differences(first, second, &differences, err) || !folder_remove(folder, err))
        return false;
    if (differences.size == 0)
        return true;
    error_set(err, ERROR_UNTRUSTED, "it is not reproducible; two runs left this in /out:%s",
              buffer_text(&differences));
    return error_help(err, "look for the time (use SOURCE_DATE_EPOCH), random names, and results "
                           "that depend on the number or order of jobs");
}

bool step_run_for_tree(struct build *build, const struct step *step, struct tree **tree_out,
                       struct error *err)
{
    const char *folder = NULL;

    return obtain((struct step_job){build, step, .tree_out = tree_out}, &folder, err);
}
