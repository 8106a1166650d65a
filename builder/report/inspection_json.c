/* An inspection as JSON, which the HTML page shows too. */
#include "builder/report/inspection.h"
#include "builder/report/phrases.h"
#include "builder/report/signers.h"
#include "verify/json_tree.h"

static void write_plan(struct arena *arena, const struct image *image, struct json_writer *json)
{
    const cJSON *plan = NULL;
    struct error never; /* image_open() has parsed the same text */

    if (json_parse(arena, image->plan_text, &plan, &never))
        json_put_tree(json, "plan", plan);
    json_begin_object(json, "in_words");
    json_put_text(json, "command", phrase_command(arena, &image->plan.command));
    if (image->plan.has_executor)
        json_put_text(json, "executor", PHRASE_EXECUTOR);
    json_begin_object(json, "limits");
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        json_put_text(json, limit_fields[i].name,
                      quantity_text(limit_fields[i].unit, image->plan.limits.value[i]).s);
    json_end_object(json);
    json_begin_object(json, "grants");
    LIST_EACH (grant, &image->plan.grants)
        json_put_text(json, grant->name, phrase_grant(arena, grant));
    json_end_object(json);
    json_end_object(json);
}

static void write_blobs(const struct layout *layout, struct json_writer *json)
{
    json_begin_array(json, "blobs");
    for (size_t role = 0; role < BLOB_COUNT; role++) {
        json_begin_object(json, NULL);
        json_put_text(json, "role", layout->blobs[role].role);
        json_put_digest(json, "digest", &layout->blobs[role].digest);
        json_put_number(json, "size", layout->blobs[role].size);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_machine(const struct inventory *inventory, struct json_writer *json)
{
    const struct inventory_kernel *kernel = &inventory->kernel;

    json_begin_object(json, "kernel");
    json_put_text(json, "release", kernel->release);
    json_put_text(json, "purl", kernel->purl);
    json_put_text(json, "profile", kernel->profile);
    json_put_strings(json, "features", &kernel->features);
    json_put_strings(json, "patches", &kernel->patches);
    json_put_number(json, "options_on", kernel->options_on);
    json_put_number(json, "source_files", kernel->source_files);
    json_put_number(json, "source_lines", kernel->source_lines);
    json_put_strings(json, "options", &kernel->options);
    json_end_object(json);

    json_begin_array(json, "devices");
    LIST_EACH (device, &inventory->devices) {
        json_begin_object(json, NULL);
        json_put_text(json, "name", device->name);
        json_put_text(json, "purpose", device->purpose);
        json_end_object(json);
    }
    json_end_array(json);
}

/* TOTALS is NULL for the toolchain, which has no files in the image. */
static void write_parts(const struct inventory_parts *parts, const struct part_total *totals,
                        struct json_writer *json)
{
    json_begin_array(json, totals ? "parts" : "toolchain");
    LIST_EACH (part, parts) {
        json_begin_object(json, NULL);
        json_put_text(json, "kind", part->kind);
        json_put_text(json, "name", part->name);
        json_put_text(json, "version", part->version);
        json_put_text(json, "purl", part->purl);
        json_put_text(json, "digest", part->has_digest ? digest_text(&part->digest).s : NULL);
        if (totals) {
            json_put_strings(json, "licences", &part->licences);
            json_put_text(json, "needed_by", part->needed_by);
            json_put_number(json, "files", totals[part - parts->items].files);
            json_put_number(json, "size", totals[part - parts->items].size);
        } else {
            json_put_strings(json, "steps", &part->steps);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

/* Leaves the object open. */
static void begin_file(const struct node *node, const char *path, struct json_writer *json)
{
    char mode[16];

    json_begin_object(json, NULL);
    json_put_text(json, "path", path);
    if (node->type == NODE_LINK) {
        json_put_text(json, "target", node->target);
        return;
    }
    snprintf(mode, sizeof mode, "%04o", node->mode);
    json_put_number(json, "size", node->size);
    json_put_text(json, "mode", mode);
    json_put_digest(json, "digest", &node->digest);
}

static void write_files(const struct image_inspection *inspection, struct json_writer *json)
{
    const struct contents *contents = inspection->contents;

    json_begin_array(json, "files");
    LIST_EACH (file, &inspection->files) {
        begin_file(file->node, file->node->path, json);
        if (file->part)
            json_put_number(json, "part", (uint64_t)(file->part - contents->inventory.parts.items));
        json_begin_array(json, "roles");
        for (unsigned role = 0; role < FILE_ROLE_COUNT; role++)
            if (file->roles & 1u << role)
                json_put_text(json, NULL, file_role_names[role]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "local_files");
    TREE_EACH (node, contents->source.local->top) {
        if (node->type == NODE_FOLDER)
            continue;
        begin_file(node, node->path + 1, json);
        json_put_text(json, "in_root", map_get(&contents->source.held_at, node->path));
        json_end_object(json);
    }
    json_end_array(json);
}

void inspection_write_json(const struct image_inspection *inspection, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    const struct contents *contents = inspection->contents;
    const struct image *image = contents->image;
    struct json_writer json = {.out = out, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_text(&json, "name", image->plan.name);
    json_put_digest(&json, "digest", &image->digest);
    json_put_bool(&json, "trusted", inspection->rule);
    json_put_text(&json, "rule", inspection->rule);
    json_put_text(&json, "reason", inspection->refusal);
    signers_write_json(&inspection->policy, &image->signatures, &json);
    json_put_strings(&json, "discrepancies", &inspection->discrepancies);
    write_plan(&arena, image, &json);
    write_blobs(&image->layout, &json);
    json_put_digest(&json, "kit", &contents->source.lock.kit);
    write_machine(&contents->inventory, &json);
    write_parts(&contents->inventory.parts, inspection->totals, &json);
    write_parts(&contents->inventory.toolchain, NULL, &json);
    write_files(inspection, &json);
    json_end_object(&json);
}
