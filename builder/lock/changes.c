/* What differs between two locks. */
#include "builder/lock/changes.h"

#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

/* Anything that a lock pins, as a name and a value. */
struct pin {
    const char *kind, *name, *value;
    const char *key;
    unsigned section;
    bool is_from_security;
};

struct pins {
    struct LIST_OF(struct pin) list;
    struct map by_key;
};

enum { SECTION_ROOT, SECTION_INPUTS, SECTION_TOOLCHAINS, SECTION_KIT, SECTION_COUNT };

static void add_packages(struct arena *arena, const struct lock *lock, struct pins *pins)
{
    const struct lock_set *root = lock_find_set(lock, LOCK_SET_ROOT);

    LIST_EACH (each, &lock->packages) {
        const struct lock_package *package = *each;
        bool is_in_root = lock_find_package(root, package->name);
        *list_push(arena, &pins->list) = (struct pin){
            .kind = is_in_root ? "package" : "toolchain",
            .name = package->name,
            .value = package->version,
            .section = is_in_root ? SECTION_ROOT : SECTION_TOOLCHAINS,
            .is_from_security = text_ends_with(package->suite, "-security"),
        };
    }
}

static void add_input(struct arena *arena, const struct lock_input *input, struct pins *pins)
{
    struct pin pin = {.kind = lock_input_kind_name(input->kind), .section = SECTION_INPUTS};

    if (input->kind != LOCK_INPUT_PIP && input->kind != LOCK_INPUT_NPM) {
        pin.name =
            arena_printf(arena, "%s%s%s", input->source, input->ref[0] ? " " : "", input->ref);
        pin.value = input->revision[0]
                        ? input->revision
                        : arena_text(arena, digest_text(&input->files.items[0].digest).s);
        *list_push(arena, &pins->list) = pin;
        return;
    }
    /* A wheel's name is "NAME-VERSION-TAGS.whl", and a tarball's "FOLDER NAME@VERSION". */
    LIST_EACH (file, &input->files) {
        size_t length = strcspn(file->name, input->kind == LOCK_INPUT_PIP ? "-" : " ");
        pin.name = arena_copy(arena, file->name, length);
        pin.value = file->name + length + (file->name[length] != '\0');
        *list_push(arena, &pins->list) = pin;
    }
}

static struct pins pins_of(struct arena *arena, const struct lock *lock)
{
    struct pins pins = {0};

    add_packages(arena, lock, &pins);
    LIST_EACH (input, &lock->inputs)
        add_input(arena, input, &pins);
    *list_push(arena, &pins.list) = (struct pin){
        .kind = "kit",
        .name = "hutch",
        .value = arena_text(arena, digest_text(&lock->kit).s),
        .section = SECTION_KIT,
    };
    *list_push(arena, &pins.list) = (struct pin){
        .kind = "format",
        .name = "lock",
        .value = arena_printf(arena, "%" PRIu64, lock->format),
        .section = SECTION_KIT,
    };
    LIST_EACH (pin, &pins.list) {
        pin->key = arena_printf(arena, "%s %s", pin->kind, pin->name);
        map_put(arena, &pins.by_key, pin->key, pin);
    }
    return pins;
}

/* A package that enters or leaves the root is reported there, and not again as a toolchain's. */
static bool is_in_root(struct arena *arena, const struct pins *pins, const struct pin *pin)
{
    return pin->section == SECTION_TOOLCHAINS &&
           map_get(&pins->by_key, arena_printf(arena, "package %s", pin->name));
}

struct lock_changes lock_compare(struct arena *arena, const struct lock *before,
                                 const struct lock *after)
{
    struct pins old = pins_of(arena, before), new = pins_of(arena, after);
    struct lock_changes changes = {0};

    for (unsigned section = 0; section < SECTION_COUNT; section++) {
        LIST_EACH (pin, &new.list) {
            const struct pin *was = map_get(&old.by_key, pin->key);
            if (pin->section == section && !is_in_root(arena, &old, pin) &&
                !(was && text_equal(was->value, pin->value)))
                *list_push(arena, &changes) =
                    (struct lock_change){pin->kind, pin->name, was ? was->value : NULL, pin->value,
                                         was && pin->is_from_security};
        }
        LIST_EACH (pin, &old.list)
            if (pin->section == section && !is_in_root(arena, &new, pin) &&
                !map_get(&new.by_key, pin->key))
                *list_push(arena, &changes) =
                    (struct lock_change){pin->kind, pin->name, pin->value, NULL, false};
    }
    return changes;
}
