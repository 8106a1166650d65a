/* Reads back the CycloneDX that inventory_write() wrote. */
#include <stdlib.h>
#include <string.h>

#include "base/json_bound.h"
#include "base/text.h"
#include "builder/image/inventory.h"

static struct strings properties(struct arena *arena, const cJSON *component, const char *name)
{
    struct strings values = {0};

    JSON_EACH (property, json_get(component, "properties"))
        if (text_equal(json_text(property, "name"), name) && json_text(property, "value"))
            *list_push(arena, &values) = json_text(property, "value");
    return values;
}

static const char *property(const cJSON *component, const char *name)
{
    JSON_EACH (each, json_get(component, "properties"))
        if (text_equal(json_text(each, "name"), name))
            return json_text(each, "value");
    return NULL;
}

static bool need_count(const cJSON *component, const char *name, uint64_t *out, struct error *err)
{
    const char *text = property(component, name);

    return (text && text_to_number(text, out) && *out <= UNITS_MAX) ||
           error_set(err, ERROR_INVALID, "the property %s is missing, or is no number", name);
}

static bool has_hash(const cJSON *component, struct digest *out)
{
    const char *hex = json_text(json_first(json_get(component, "hashes")), "content");
    return hex && digest_parse_hex(hex, out);
}

static struct inventory_source read_source(const cJSON *component)
{
    return (struct inventory_source){property(component, INVENTORY_SOURCE_NAME),
                                     property(component, INVENTORY_SOURCE_VERSION)};
}

static bool read_file(const cJSON *component, struct inventory_file *file, struct error *err)
{
    const char *mode = property(component, "hutch:mode");

    if (!json_need_text(component, "name", &file->path, err))
        return false;
    JSON_EACH (each, json_get(component, "properties"))
        for (unsigned role = 0; role < FILE_ROLE_COUNT; role++)
            if (text_equal(json_text(each, "name"), "hutch:role") &&
                text_equal(json_text(each, "value"), file_role_names[role]))
                file->roles |= 1U << role;
    file->target = property(component, "hutch:target");
    if (file->target)
        return true;
    if (!mode || strspn(mode, "01234567") != 4 || mode[4] || !has_hash(component, &file->digest))
        return error_set(err, ERROR_INVALID, "%s lacks its mode or its hash",
                         text_printable(file->path).s);
    file->mode = (uint32_t)strtoul(mode, NULL, 8);
    return need_count(component, "hutch:size", &file->size, err);
}

static bool read_part(struct arena *arena, const cJSON *component, struct inventory_part *part,
                      struct error *err)
{
    *part = (struct inventory_part){
        .kind = property(component, "hutch:kind"),
        .version = json_text(component, "version"),
        .purl = json_text(component, "purl"),
        .source = read_source(component),
        .needed_by = property(component, "hutch:needed_by"),
        .steps = properties(arena, component, "hutch:step"),
    };
    part->has_digest = has_hash(component, &part->digest);
    JSON_EACH (licence, json_get(component, "licenses"))
        if (!json_need_text(json_get(licence, "license"), "name", list_push(arena, &part->licences),
                            err))
            return false;
    JSON_EACH (file, json_get(component, "components"))
        if (!read_file(file, list_push(arena, &part->files), err))
            return false;
    return json_need_text(component, "name", &part->name, err);
}

static bool read_kernel(struct arena *arena, const cJSON *component,
                        struct inventory_kernel *kernel, struct error *err)
{
    *kernel = (struct inventory_kernel){
        .purl = json_text(component, "purl"),
        .release = property(component, "hutch:release"),
        .source = read_source(component),
        .profile = property(component, "hutch:profile"),
        .features = properties(arena, component, "hutch:feature"),
        .patches = properties(arena, component, "hutch:patch"),
        .options = properties(arena, component, "hutch:option"),
    };
    if (!kernel->profile || !has_hash(component, &kernel->digest))
        return error_set(err, ERROR_INVALID, "the kernel lacks its profile or its hash");
    return (kernel->release || json_need_text(component, "version", &kernel->release, err)) &&
           need_count(component, "hutch:options_on", &kernel->options_on, err) &&
           need_count(component, "hutch:source_files", &kernel->source_files, err) &&
           need_count(component, "hutch:source_lines", &kernel->source_lines, err);
}

static bool read_distro(const cJSON *component, struct distro *distro, struct error *err)
{
    distro->version = json_text(component, "version");
    return json_need_text(component, "name", &distro->name, err);
}

static bool read_components(struct arena *arena, const cJSON *holder, struct inventory *inventory,
                            struct error *err);

static bool read_component(struct arena *arena, const cJSON *component, struct inventory *inventory,
                           struct error *err)
{
    const char *kind = property(component, "hutch:kind");

    if (text_equal(json_text(component, "type"), "device")) {
        struct inventory_device *device = list_push(arena, &inventory->devices);
        return json_need_text(component, "name", &device->name, err) &&
               json_need_text(component, "description", &device->purpose, err);
    }
    if (text_equal(json_text(component, "type"), "operating-system"))
        return read_distro(component, &inventory->distro, err);
    if (text_equal(json_text(component, "type"), "platform"))
        return read_distro(component, &inventory->other_distro, err) &&
               read_components(arena, component, inventory, err);
    if (!kind)
        return true;
    if (text_equal(kind, "kernel"))
        return read_kernel(arena, component, &inventory->kernel, err);

    struct inventory_parts *parts =
        text_equal(kind, "toolchain") ? &inventory->toolchain : &inventory->parts;
    return read_part(arena, component, list_push(arena, parts), err);
}

static bool read_components(struct arena *arena, const cJSON *holder, struct inventory *inventory,
                            struct error *err)
{
    JSON_EACH (component, json_get(holder, "components"))
        if (!read_component(arena, component, inventory, err))
            return false;
    return true;
}

bool inventory_parse(struct arena *arena, struct bytes text, struct inventory *inventory_out,
                     struct error *err)
{
    const cJSON *document = NULL;

    *inventory_out = (struct inventory){0};
    /* The densest part of a real one, a file's property, takes 11 bytes a value. */
    if (!json_check_bound(text, KIB + text.size / 8, err) ||
        !json_parse(arena, text, &document, err))
        return false;
    const cJSON *metadata = json_get(document, "metadata");
    if (!need_count(metadata, "hutch:format", &inventory_out->format, err) ||
        !json_need_text(json_get(metadata, "component"), "name", &inventory_out->name, err))
        return false;
    if (inventory_out->format < 1 || inventory_out->format > INVENTORY_FORMAT)
        return error_set(err, ERROR_INVALID, "it has format %s, which this hutch does not know",
                         property(metadata, "hutch:format"));
    if (!read_components(arena, document, inventory_out, err) ||
        !read_components(arena, json_first(json_get(document, "formulation")), inventory_out, err))
        return false;
    if (!inventory_out->distro.name)
        return error_set(err, ERROR_INVALID, "it names no distribution");
    return inventory_out->kernel.release || error_set(err, ERROR_INVALID, "it names no kernel");
}

bool inventory_read(struct arena *arena, const struct layout *layout,
                    struct inventory *inventory_out, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct bytes text;

    return layout_read_blob(&scratch, layout, &layout->blobs[BLOB_INVENTORY], &text, err) &&
           (inventory_parse(arena, text, inventory_out, err) ||
            error_wrap(err, "the image's inventory"));
}
