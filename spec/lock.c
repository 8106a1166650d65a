/* Questions about a lock, and whether it fits a spec. */
#include "spec/lock.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "spec/spec.h"

const char *lock_input_kind_name(enum lock_input_kind kind)
{
    static const char *const names[LOCK_INPUT_KINDS] = {"git", "url", "image", "pip", "npm"};

    return names[kind];
}

const char *lock_step_set(struct arena *arena, size_t index)
{
    return arena_printf(arena, "step-%zu", index + 1);
}

bool lock_is_plain_text(const char *text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789+-.:_~/";

    return text[0] && !strchr("/.-", text[0]) && !text[strspn(text, allowed)] &&
           !strstr(text, "/.");
}

static int compare_packages(const void *a, const void *b)
{
    const struct lock_package *const *left = a, *const *right = b;

    return strcmp((*left)->name, (*right)->name);
}

static int compare_members(const void *a, const void *b)
{
    const struct lock_member *left = a, *right = b;

    return compare_packages(&left->package, &right->package);
}

static int compare_sets(const void *a, const void *b)
{
    return strcmp(((const struct lock_set *)a)->name, ((const struct lock_set *)b)->name);
}

static int compare_inputs(const void *a, const void *b)
{
    const struct lock_input *left = a, *right = b;
    int order = strcmp(left->source, right->source);

    if (left->kind != right->kind)
        return left->kind < right->kind ? -1 : 1;
    return order ? order : strcmp(left->ref, right->ref);
}

void lock_sort(struct arena *arena, struct lock *lock)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map seen = {0};

    memset(&lock->packages, 0, sizeof lock->packages);
    LIST_EACH (set, &lock->sets) {
        strings_sort_unique(&set->wanted);
        list_sort(&set->members, compare_members);
        LIST_EACH (member, &set->members)
            if (!map_put(&scratch, &seen, member->package->name, member->package))
                *list_push(arena, &lock->packages) = member->package;
    }
    list_sort(&lock->packages, compare_packages);
    list_sort(&lock->sets, compare_sets);
    list_sort(&lock->inputs, compare_inputs);
}

const struct lock_set *lock_find_set(const struct lock *lock, const char *name)
{
    LIST_EACH (set, &lock->sets)
        if (text_equal(set->name, name))
            return set;
    return NULL;
}

bool lock_need_set(const struct lock *lock, const char *name, const struct lock_set **set_out,
                   struct error *err)
{
    *set_out = lock_find_set(lock, name);
    return *set_out ||
           error_set(err, ERROR_INVALID, "the lock has no toolchain \"%s\"",
                     text_printable(name).s) ||
           error_help(err, "run `hutch lock`");
}

const struct lock_package *lock_find_package(const struct lock_set *set, const char *name)
{
    struct lock_member key = {.package = &(struct lock_package){.name = name}};

    if (!set || set->members.count == 0)
        return NULL;
    const struct lock_member *member =
        bsearch(&key, set->members.items, set->members.count, sizeof key, compare_members);
    return member ? member->package : NULL;
}

const struct lock_suite *lock_find_suite(const struct lock *lock, const char *name)
{
    LIST_EACH (suite, &lock->suites)
        if (text_equal(suite->name, name))
            return suite;
    return NULL;
}

const struct lock_input *lock_find_input(const struct lock *lock, enum lock_input_kind kind,
                                         const char *source, const char *ref)
{
    struct lock_input key = {.kind = kind, .source = source, .ref = ref ? ref : ""};

    if (lock->inputs.count == 0)
        return NULL;
    return bsearch(&key, lock->inputs.items, lock->inputs.count, sizeof key, compare_inputs);
}

static int compare_files(const void *a, const void *b)
{
    const struct lock_file *left = a, *right = b;
    int order = memcmp(&left->digest, &right->digest, sizeof left->digest);

    return order ? order : strcmp(left->name, right->name);
}

struct lock_files lock_all_files(struct arena *arena, const struct lock *lock)
{
    struct lock_files all = {0}, distinct = {0};

    LIST_EACH (suite, &lock->suites) {
        *list_push(arena, &all) = suite->release;
        *list_push(arena, &all) = suite->index;
    }
    LIST_EACH (package, &lock->packages)
        *list_push(arena, &all) =
            (struct lock_file){(*package)->path, (*package)->digest, (*package)->size};
    LIST_EACH (input, &lock->inputs)
        LIST_EACH (file, &input->files)
            *list_push(arena, &all) = *file;

    list_sort(&all, compare_files);
    LIST_EACH (file, &all)
        if (file == all.items || !digest_equal(&file->digest, &file[-1].digest))
            *list_push(arena, &distinct) = *file;
    return distinct;
}

static void want(struct arena *arena, struct lock_inputs *inputs, enum lock_input_kind kind,
                 const char *source, const char *ref)
{
    if (source)
        *list_push(arena, inputs) = (struct lock_input){kind, source, ref ? ref : "", "", {0}};
}

static void want_files(struct arena *arena, struct lock_inputs *inputs,
                       const struct spec_files *files)
{
    LIST_EACH (file, files) {
        want(arena, inputs, LOCK_INPUT_GIT, file->git, file->ref);
        want(arena, inputs, LOCK_INPUT_URL, file->url, NULL);
        want(arena, inputs, LOCK_INPUT_IMAGE, file->image, NULL);
    }
}

struct lock_inputs lock_wanted_inputs(struct arena *arena, const struct spec *spec)
{
    struct lock_inputs all = {0}, distinct = {0};

    want(arena, &all, LOCK_INPUT_IMAGE, spec->base, NULL);
    want(arena, &all, LOCK_INPUT_PIP, spec->pip, NULL);
    want(arena, &all, LOCK_INPUT_NPM, spec->npm, spec_needs_npm_dev(spec) ? LOCK_REF_DEV : NULL);
    want_files(arena, &all, &spec->files);
    LIST_EACH (step, &spec->build)
        want_files(arena, &all, &step->files);

    list_sort(&all, compare_inputs);
    LIST_EACH (input, &all)
        if (input == all.items || compare_inputs(input, input - 1) != 0)
            *list_push(arena, &distinct) = *input;
    return distinct;
}

static bool check_set(const struct lock *lock, const char *name, const struct strings *packages,
                      const char *field, struct error *err)
{
    const struct lock_set *set = lock_find_set(lock, name);

    if (!set)
        return error_set(err, ERROR_INVALID, "the lock pins nothing for %s", field);
    LIST_EACH (package, packages)
        if (!strings_contain(&set->wanted, *package))
            return error_set(err, ERROR_INVALID, "%s has %s, which the lock does not pin", field,
                             text_printable(*package).s);
    LIST_EACH (package, &set->wanted)
        if (!strings_contain(packages, *package))
            return error_set(err, ERROR_INVALID, "the lock pins %s, which is no longer in %s",
                             text_printable(*package).s, field);
    return true;
}

static bool check_inputs(const struct lock *lock, const struct lock *other, const char *complaint,
                         struct error *err)
{
    LIST_EACH (input, &lock->inputs)
        if (!lock_find_input(other, input->kind, input->source, input->ref))
            return error_set(err, ERROR_INVALID, "%s %s%s%s %s", lock_input_kind_name(input->kind),
                             text_printable(input->source).s,
                             !input->ref[0]                  ? ""
                             : input->kind == LOCK_INPUT_NPM ? " with "
                                                             : " at ",
                             text_printable(input->ref).s, complaint);
    return true;
}

bool lock_check_fit(const struct lock *lock, const struct spec *spec, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock wanted = {.inputs = lock_wanted_inputs(&arena, spec)};

    if (!check_set(lock, LOCK_SET_ROOT, &spec->packages, "packages", err))
        return false;
    for (size_t i = 0; i < spec->build.count; i++) {
        struct strings packages = spec_step_packages(&arena, spec, &spec->build.items[i]);
        if (!check_set(lock, lock_step_set(&arena, i), &packages,
                       arena_printf(&arena, "build[%zu].packages", i), err))
            return false;
    }
    if (lock_find_set(lock, lock_step_set(&arena, spec->build.count)))
        return error_set(err, ERROR_INVALID, "the lock pins a build step that the spec lacks");
    return check_inputs(&wanted, lock, "is not pinned in the lock", err) &&
           check_inputs(lock, &wanted, "is pinned, but is no longer in the spec", err);
}

const char *spec_lock_path(struct arena *arena, const char *spec_path)
{
    const char *ending = strrchr(spec_path, '.');

    if (!text_equal(ending, ".yaml") && !text_equal(ending, ".yml") && !text_equal(ending, ".json"))
        ending = spec_path + strlen(spec_path);
    return arena_printf(arena, "%.*s.lock", (int)(ending - spec_path), spec_path);
}
