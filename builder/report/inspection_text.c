/* An inspection as one screen of text. What the image may reach is never cut short. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "builder/report/inspection.h"
#include "builder/report/phrases.h"
#include "builder/report/signers.h"

#define NAMES_SHOWN 4

struct screen {
    struct arena *arena;
    struct buffer *out;
    const char *label; /* for the next line only */
};

PRINTF_LIKE(2) static void line(struct screen *screen, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_printf(screen->out, "%-11s", screen->label);
    text_append_printable(screen->out, text.data, text.size);
    buffer_append_text(screen->out, "\n");
    screen->label = "";
}

static const char *some_of(struct arena *arena, struct strings names)
{
    size_t count = names.count;

    if (count <= NAMES_SHOWN)
        return count ? strings_join(arena, &names, ", ") : "none";
    names.count = NAMES_SHOWN;
    return arena_printf(arena, "%s and %zu more", strings_join(arena, &names, ", "),
                        count - NAMES_SHOWN);
}

static void show_reach(struct screen *screen, const struct plan *plan)
{
    struct strings limits = {0};

    screen->label = "Runs";
    line(screen, "%s%s", phrase_command(screen->arena, &plan->command),
         plan->takes_arguments ? " [ARGUMENT...]" : "");
    if (plan->has_executor)
        line(screen, "an executor: " PHRASE_EXECUTOR);
    screen->label = "May reach";
    if (plan->grants.count == 0)
        line(screen, "only stdin, stdout and stderr: no network, no host files, nothing kept");
    LIST_EACH (grant, &plan->grants)
        line(screen, "%s: %s", grant->name, phrase_grant(screen->arena, grant));
    screen->label = "Writable";
    if (plan->writable.count)
        line(screen, "%s, until the run ends", phrase_command(screen->arena, &plan->writable));
    screen->label = "Bands";
    LIST_EACH (band, &plan->bands)
        line(screen, "%s%s: %s", band->name, band == plan->bands.items ? " (the default)" : "",
             band->grants.count ? strings_join(screen->arena, &band->grants, ", ") : "no grant");

    screen->label = "Limits";
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        *list_push(screen->arena, &limits) =
            arena_printf(screen->arena, "%s %s", limit_fields[i].name,
                         quantity_text(limit_fields[i].unit, plan->limits.value[i]).s);
    if (plan->grace_ms)
        *list_push(screen->arena, &limits) =
            arena_printf(screen->arena, "grace %s", units_duration(plan->grace_ms).s);
    if (plan->forks)
        *list_push(screen->arena, &limits) =
            arena_printf(screen->arena, "forks %s", quantity_text(UNIT_COUNT, plan->forks).s);
    line(screen, "%s", strings_join(screen->arena, &limits, ", "));
}

static struct strings files_with_role(struct arena *arena,
                                      const struct image_inspection *inspection, unsigned role)
{
    struct strings paths = {0};

    LIST_EACH (file, &inspection->files)
        if (file->roles & role)
            *list_push(arena, &paths) = file->node->path;
    return paths;
}

struct weighed_part {
    const char *name;
    uint64_t size;
};

static int compare_weights(const void *left, const void *right)
{
    const struct weighed_part *a = left;
    const struct weighed_part *b = right;

    return a->size != b->size ? (a->size < b->size ? 1 : -1) : strcmp(a->name, b->name);
}

static void show_root(struct screen *screen, const struct image_inspection *inspection)
{
    const struct contents *contents = inspection->contents;
    struct arena *arena = screen->arena;
    struct LIST_OF(struct weighed_part) parts = {0};
    struct strings largest = {0};
    size_t packages = 0;

    LIST_EACH (part, &contents->inventory.parts) {
        bool is_step = text_equal(part->kind, origin_kind_name(ORIGIN_STEP));
        struct weighed_part weighed = {is_step ? arena_printf(arena, "step %s", part->name)
                                               : part->name,
                                       inspection->totals[parts.count].size};
        *list_push(arena, &parts) = weighed;
        packages += text_equal(part->kind, origin_kind_name(ORIGIN_PACKAGE)) ||
                    text_equal(part->kind, INVENTORY_BASE_PACKAGE);
    }
    list_sort(&parts, compare_weights);
    for (size_t i = 0; i < SMALLER(parts.count, NAMES_SHOWN - 1); i++)
        *list_push(arena, &largest) =
            arena_printf(arena, "%s %s", parts.items[i].name, units_size(parts.items[i].size).s);

    screen->label = "Root";
    line(screen, "%s: %s, %s, %s", units_size(contents->image->layout.blobs[BLOB_ROOT].size).s,
         phrase_count(arena, packages, "package"),
         phrase_count(arena, inspection->files.count, "file"),
         phrase_count(arena, files_with_role(arena, inspection, FILE_EXECUTABLE).count,
                      "executable"));
    line(screen, "largest: %s", some_of(arena, largest));
    line(screen, "shells: %s", some_of(arena, files_with_role(arena, inspection, FILE_SHELL)));
    line(screen, "package managers: %s",
         some_of(arena, files_with_role(arena, inspection, FILE_PACKAGE_MANAGER)));
    line(screen, "interpreters: %s",
         some_of(arena, files_with_role(arena, inspection, FILE_INTERPRETER)));
}

static void show_machine(struct screen *screen, const struct contents *contents)
{
    const struct inventory_kernel *kernel = &contents->inventory.kernel;
    struct strings devices = {0};

    screen->label = "Kernel";
    line(screen, "Linux %s, profile %s, %s", kernel->release, kernel->profile,
         units_size(contents->image->layout.blobs[BLOB_KERNEL].size).s);
    line(screen, "%" PRIu64 " options on; %" PRIu64 " lines in %" PRIu64 " files compiled",
         kernel->options_on, kernel->source_lines, kernel->source_files);
    LIST_EACH (device, &contents->inventory.devices)
        *list_push(screen->arena, &devices) = device->name;
    screen->label = "Devices";
    line(screen, "%s", strings_join(screen->arena, &devices, ", "));
}

static void show_disclosure(struct screen *screen, const struct image_source *source)
{
    struct strings paths = {0};

    TREE_EACH (node, source->local->top)
        if (node->type != NODE_FOLDER)
            *list_push(screen->arena, &paths) = node->path + 1;
    screen->label = "Discloses";
    line(screen, "its spec, its lock and %s%s%s",
         phrase_count(screen->arena, paths.count, "local file"), paths.count ? ": " : "",
         paths.count ? some_of(screen->arena, paths) : "");
}

static void show_trust(struct screen *screen, const struct image_inspection *inspection)
{
    const struct signatures *signatures = &inspection->contents->image->signatures;

    screen->label = "Inventory";
    if (inspection->discrepancies.count == 0)
        line(screen, "matches the root, file for file");
    else
        line(screen, "WRONG: %s", some_of(screen->arena, inspection->discrepancies));
    screen->label = "Signed by";
    if (signatures->count == 0)
        line(screen, "nobody");
    LIST_EACH (signature, signatures)
        line(screen, "%s", signers_describe(screen->arena, &inspection->policy, signature));
    screen->label = "This host";
    if (inspection->rule)
        line(screen, "trusts it: it has the signature of %s", inspection->rule);
    else
        line(screen, "refuses it: %s", inspection->refusal);
}

void inspection_write_text(const struct image_inspection *inspection, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    const struct image *image = inspection->contents->image;
    struct screen screen = {&arena, out, ""};

    buffer_printf(out, "%s  %s\n\n", image->plan.name, digest_text(&image->digest).s);
    show_reach(&screen, &image->plan);
    buffer_append_text(out, "\n");
    show_machine(&screen, inspection->contents);
    show_root(&screen, inspection);
    show_disclosure(&screen, &inspection->contents->source);
    buffer_append_text(out, "\n");
    show_trust(&screen, inspection);
}
