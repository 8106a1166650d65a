/* What an image was built from, as facts: its spec, lock, local files, kit and kernel options. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "builder/report/facts.h"
#include "spec/fields/canonical.h"
#include "verify/json_tree.h"

static const char *identity_of(struct facts *facts, const struct digest *digest)
{
    return arena_text(facts->arena, digest_text(digest).s);
}

/* Every list of strings in a canonical spec is a set, except the command. */
static void add_spec_value(struct facts *facts, const char *name, const cJSON *value)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t index = 0;

    if (text_equal(name, "command") || (!cJSON_IsObject(value) && !cJSON_IsArray(value))) {
        json_put_tree(&(struct json_writer){.out = &text}, NULL, value);
        facts_add(facts, AREA_SPEC, cJSON_IsString(value) ? value->valuestring : buffer_text(&text),
                  "%s", name);
        return;
    }
    JSON_EACH (item, value) {
        if (cJSON_IsObject(value))
            add_spec_value(facts, arena_printf(facts->arena, "%s.%s", name, item->string), item);
        else if (cJSON_IsString(item))
            facts_add(facts, AREA_SPEC, "", "%s[%s]", name, item->valuestring);
        else
            add_spec_value(facts, arena_printf(facts->arena, "%s[%zu]", name, index++), item);
    }
}

static bool add_spec(struct facts *facts, const struct spec *spec, bool with_plan_fields,
                     struct error *err)
{
    AUTO_BUFFER struct buffer canonical = {0};
    struct strings plan_fields = strings_split(
        facts->arena, "name command arguments env workdir writable limits grants bands", " ");
    const cJSON *root = NULL;

    spec_canonical(spec, &canonical);
    if (!json_parse(facts->arena, buffer_bytes(&canonical), &root, err))
        return false;
    JSON_EACH (field, root)
        if (with_plan_fields || !strings_contain(&plan_fields, field->string))
            add_spec_value(facts, field->string, field);
    return true;
}

static void add_packages(struct facts *facts, const struct lock_set *set)
{
    bool is_root = text_equal(set->name, LOCK_SET_ROOT);

    LIST_EACH (member, &set->members) {
        const struct lock_package *package = member->package;
        struct fact *fact =
            is_root ? facts_add(facts, AREA_PACKAGE, package->version, "%s", package->name)
                    : facts_add(facts, AREA_TOOLCHAIN, package->version, "%s/%s", set->name,
                                package->name);
        fact->identity = identity_of(facts, &package->digest);
    }
}

static void add_lock(struct facts *facts, const struct lock *lock)
{
    facts_add(facts, AREA_INPUT, arena_printf(facts->arena, "%" PRIu64, lock->timestamp),
              "the lock's time stamp");
    LIST_EACH (suite, &lock->suites)
        facts_add(facts, AREA_INPUT, digest_text(&suite->release.digest).s, "the index of %s",
                  suite->name);
    LIST_EACH (set, &lock->sets)
        add_packages(facts, set);
    LIST_EACH (input, &lock->inputs) {
        const char *name =
            arena_printf(facts->arena, "%s %s%s%s", lock_input_kind_name(input->kind),
                         input->source, *input->ref ? " at " : "", input->ref);
        facts_add(facts, AREA_INPUT, input->revision, "%s", name);
        LIST_EACH (file, &input->files)
            facts_add(facts, AREA_INPUT, digest_text(&file->digest).s, "%s[%s]", name, file->name);
    }
}

static void add_local_file(struct facts *facts, const struct node *node)
{
    struct arena *arena = facts->arena;

    if (node->type == NODE_LINK)
        facts_add(facts, AREA_LOCAL, arena_printf(arena, "a link to %s", node->target), "%s",
                  node->path + 1);
    if (node->type == NODE_FILE)
        facts_add(facts, AREA_LOCAL,
                  arena_printf(arena, "%s%s", units_size(node->size).s,
                               node->mode & S_IXUSR ? ", executable" : ""),
                  "%s", node->path + 1)
            ->identity = identity_of(facts, &node->digest);
}

bool facts_of_source(struct facts *facts, const struct image_source *source, bool with_plan_fields,
                     struct error *err)
{
    add_lock(facts, &source->lock);
    TREE_EACH (node, source->local->top)
        add_local_file(facts, node);
    LIST_EACH (file, &source->kit.files) {
        struct digest digest = digest_of(file->content);
        facts_add(facts, AREA_KIT, digest_text(&digest).s, "%s", file->name);
    }
    return add_spec(facts, &source->spec, with_plan_fields, err);
}

void facts_of_kernel(struct facts *facts, const struct inventory_kernel *kernel)
{
    facts_add(facts, AREA_KERNEL, kernel->release, "release");
    LIST_EACH (option, &kernel->options) {
        int length = (int)strcspn(*option, "=");
        facts_add(facts, AREA_KERNEL, *option + length + ((*option)[length] == '='), "%.*s", length,
                  *option);
    }
}
