/* From a spec to its lock. */
#include "builder/lock/resolve.h"

#include <string.h>
#include <time.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/debian/installation.h"
#include "builder/debian/solver.h"
#include "builder/hermetic/context.h"
#include "builder/inputs/pin.h"
#include "spec/spec.h"

/* After this long, versions that are newly pinned from an old index deserve a warning. */
#define STALE_AFTER_SECONDS (14 * 24 * 3600)

struct lock_resolver {
    struct arena *arena, *scratch;
    const struct store *store;
    struct lock *lock;
    struct debian_index index;
    bool has_index;
};

static bool is_toolchain_used(const struct spec *spec, const char *name)
{
    return (spec->pip || !text_equal(name, "pip")) && (spec->npm || !text_equal(name, "npm")) &&
           (spec->npm_scripts.count > 0 || !text_equal(name, "npm-scripts"));
}

/* Gives PLAN the sets that SPEC and KIT call for, with no members yet. */
static bool plan_sets(struct arena *arena, const struct spec *spec, const struct kit *kit,
                      struct lock *plan, struct error *err)
{
    struct strings toolchains = kit_names(arena, kit, "steps/", ".packages");

    *list_push(arena, &plan->sets) = (struct lock_set){LOCK_SET_ROOT, spec->packages, {0}};
    for (size_t i = 0; i < spec->build.count; i++)
        *list_push(arena, &plan->sets) = (struct lock_set){
            lock_step_set(arena, i), spec_step_packages(arena, spec, &spec->build.items[i]), {0}};
    LIST_EACH (name, &toolchains) {
        struct lock_set set = {.name = *name};
        if (!is_toolchain_used(spec, *name))
            continue;
        if (!kit_packages(arena, kit, *name, &set.wanted, err))
            return false;
        for (size_t i = 0; text_equal(*name, "pip") && i < spec->pip_packages.count; i++)
            *list_push(arena, &set.wanted) = spec->pip_packages.items[i];
        strings_sort_unique(&set.wanted);
        *list_push(arena, &plan->sets) = set;
    }
    return true;
}

static bool wants_the_same(const struct lock_set *a, const struct lock_set *b)
{
    AUTO_ARENA struct arena arena = {0};

    return text_equal(strings_join(&arena, &a->wanted, " "), strings_join(&arena, &b->wanted, " "));
}

bool lock_check_toolchains(const struct lock *lock, const struct kit *kit, const struct spec *spec,
                           struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock plan = {0};

    if (!plan_sets(&arena, spec, kit, &plan, err))
        return false;
    LIST_EACH (set, &plan.sets) {
        const struct lock_set *locked = lock_find_set(lock, set->name);
        if (!locked || !wants_the_same(locked, set))
            return error_set(err, ERROR_INVALID,
                             "the lock's set \"%s\" is not what the kit and the spec ask for",
                             set->name);
    }
    return plan.sets.count == lock->sets.count ||
           error_set(err, ERROR_INVALID, "the lock has a set of packages that nothing uses");
}

static bool load_index(struct lock_resolver *resolver, struct error *err)
{
    uint64_t latest = 0;

    if (resolver->has_index)
        return true;
    LIST_EACH (suite, &resolver->lock->suites)
        latest = LARGER(latest, suite->date);
    if ((uint64_t)time(NULL) > latest + STALE_AFTER_SECONDS)
        message_warning("these are Debian's versions of %s; `hutch lock --update` takes the latest",
                        release_day(latest).s);
    if (!debian_fetch_indexes(resolver->store, resolver->lock, err)) {
        if (!resolver->store->is_offline)
            error_record_help(err, "a change of packages is resolved against the indexes that the "
                                   "lock pins; `hutch lock --update` moves to the latest");
        return false;
    }
    resolver->has_index = index_load(resolver->scratch, resolver->store, resolver->lock,
                                     INDEX_CACHED, &resolver->index, err);
    return resolver->has_index;
}

static bool fill_set(struct lock_resolver *resolver, struct lock_set *set, struct error *err)
{
    struct arena *arena = resolver->arena;
    struct strings wanted = debian_packages_of_set(resolver->scratch, set->name, &set->wanted);
    struct solver_choices choices;

    if (wanted.count == 0)
        return true;
    if (!load_index(resolver, err))
        return false;
    if (!solver_solve(resolver->scratch, &resolver->index, &wanted, &choices, err))
        return !text_equal(set->name, LOCK_SET_ROOT) &&
               error_wrap(err, "the packages of %s", set->name);
    LIST_EACH (choice, &choices) {
        struct lock_package *package = arena_new(arena, struct lock_package);
        if (!index_pin(arena, choice->package, package, err))
            return false;
        *list_push(arena, &set->members) = (struct lock_member){
            package, choice->needed_by ? arena_text(arena, choice->needed_by->name) : NULL};
    }
    return true;
}

static bool pin_packages(struct arena *arena, const struct store *store, const struct lock *old,
                         struct lock *lock, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct lock_resolver resolver = {
        .arena = arena, .scratch = &scratch, .store = store, .lock = lock};

    if (old) {
        lock->suites = old->suites;
        lock->timestamp = old->timestamp;
    } else if (!debian_pin_suites(arena, store, lock, err)) {
        return false;
    }
    LIST_EACH (set, &lock->sets) {
        const struct lock_set *kept = old ? lock_find_set(old, set->name) : NULL;
        if (kept && wants_the_same(kept, set))
            set->members = kept->members;
        else if (!fill_set(&resolver, set, err))
            return false;
    }
    lock_sort(arena, lock);
    return true;
}

/* Whether wheels and tarballs that were chosen for OLD are chosen for the same Python and Node. */
static bool has_same_runtimes(const struct spec *spec, const struct lock *old,
                              const struct lock *lock)
{
    const struct lock_set *root = lock_find_set(old, LOCK_SET_ROOT);
    const struct lock_input *base =
        spec->base ? lock_find_input(old, LOCK_INPUT_IMAGE, spec->base, NULL) : NULL;

    LIST_EACH (input, &old->inputs)
        if (input->kind == LOCK_INPUT_IMAGE &&
            !lock_find_input(lock, input->kind, input->source, NULL))
            return false;
    return !spec->base ||
           (base && root && wants_the_same(root, lock_find_set(lock, LOCK_SET_ROOT)));
}

/* A base is pinned before `pip` and `npm`, whose steps may need it. */
static bool pin_inputs(struct build *build, const struct lock *old, struct lock *lock,
                       struct error *err)
{
    lock->inputs = lock_wanted_inputs(build->arena, build->spec);
    LIST_EACH (input, &lock->inputs) {
        struct input_job job = {build->arena, build->store, build->spec->folder, build,
                                .lock = lock};
        if (old) {
            job.previous = lock_find_input(old, input->kind, input->source, input->ref);
            job.must_choose_anew =
                (input->kind == LOCK_INPUT_PIP || input->kind == LOCK_INPUT_NPM) &&
                !has_same_runtimes(build->spec, old, lock);
        }
        /* With or without the development dependencies, the other tarballs keep their pins. */
        if (old && !job.previous && input->kind == LOCK_INPUT_NPM) {
            job.previous =
                lock_find_input(old, input->kind, input->source, input->ref[0] ? "" : LOCK_REF_DEV);
            job.must_choose_anew = true;
        }
        if (!input_pin(&job, input, err))
            return false;
    }
    return true;
}

bool lock_resolve(struct arena *arena, const struct store *store, const struct spec *spec,
                  const struct step_settings *steps, const struct lock *old, struct lock *lock_out,
                  struct error *err)
{
    struct kit kit;
    struct build build = {arena, spec, lock_out, &kit, store, .steps = *steps};

    if (old ? !kit_shipped(arena, &old->kit, &kit, err) : !kit_current(arena, &kit, err))
        return false;
    *lock_out = (struct lock){
        .format = old ? old->format : LOCK_FORMAT,
        .architecture = LOCK_ARCHITECTURE,
        .kit = kit.digest,
    };
    bool is_pinned = home_folder(arena, HOME_CACHE, CACHE_OF_BUILDS, &build.cache, err) &&
                     plan_sets(arena, spec, &kit, lock_out, err) &&
                     pin_packages(arena, store, old, lock_out, err) &&
                     pin_inputs(&build, old, lock_out, err);
    sweeper_wait(&build.sweeper);
    return is_pinned;
}
