/* Writes an inventory as CycloneDX 1.6. docs/image.md says where each fact goes. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "builder/image/inventory.h"

/* The document is written out in pieces of this size, so that it is never in memory as a whole. */
#define FLUSH_SIZE (256 * KIB)

const char *const file_role_names[FILE_ROLE_COUNT] = {
    "executable", "library", "interpreter", "shell", "package-manager", "setuid-removed",
};

struct inventory_document {
    struct json_writer json;
    struct arena *arena;
    int fd;
    struct hasher flushed;
};

static bool flush(struct inventory_document *document, size_t threshold, struct error *err)
{
    struct buffer *out = document->json.out;

    if (out->size < threshold)
        return true;
    if (!fd_write(document->fd, out->data, out->size, err))
        return error_wrap(err, "the inventory");
    hasher_add(&document->flushed, out->data, out->size);
    buffer_clear(out);
    return true;
}

static void put_property(struct json_writer *json, const char *name, const char *value)
{
    if (!value)
        return;
    json_begin_object(json, NULL);
    json_put_text(json, "name", name);
    json_put_text(json, "value", value);
    json_end_object(json);
}

static void put_count(struct json_writer *json, const char *name, uint64_t count)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRIu64, count);
    put_property(json, name, text);
}

static void put_each(struct json_writer *json, const char *name, const struct strings *values)
{
    LIST_EACH (value, values)
        put_property(json, name, *value);
}

/* Trivy takes no notice of a purl's "upstream". */
static void put_source(struct json_writer *json, const struct inventory_source *source)
{
    put_property(json, INVENTORY_SOURCE_NAME, source->name);
    put_property(json, INVENTORY_SOURCE_VERSION, source->version);
}

static void put_optional(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_put_text(json, key, text);
}

static void put_hash(struct json_writer *json, const struct digest *digest)
{
    json_begin_array(json, "hashes");
    json_begin_object(json, NULL);
    json_put_text(json, "alg", "SHA-256");
    json_put_text(json, "content", digest_hex(digest).s);
    json_end_object(json);
    json_end_array(json);
}

static void begin_component(struct json_writer *json, const char *key, const char *type,
                            const char *name)
{
    json_begin_object(json, key);
    json_put_text(json, "type", type);
    json_put_text(json, "name", name);
}

static void put_file(struct json_writer *json, const struct inventory_file *file)
{
    char mode[16];

    begin_component(json, NULL, "file", file->path);
    if (!file->target)
        put_hash(json, &file->digest);
    json_begin_array(json, "properties");
    if (file->target) {
        put_property(json, "hutch:target", file->target);
    } else {
        snprintf(mode, sizeof mode, "%04o", file->mode);
        put_count(json, "hutch:size", file->size);
        put_property(json, "hutch:mode", mode);
    }
    for (unsigned role = 0; role < FILE_ROLE_COUNT; role++)
        if (file->roles & 1U << role)
            put_property(json, "hutch:role", file_role_names[role]);
    json_end_array(json);
    json_end_object(json);
}

static void put_licences(struct json_writer *json, const struct strings *licences)
{
    json_begin_array(json, "licenses");
    LIST_EACH (licence, licences) {
        json_begin_object(json, NULL);
        json_begin_object(json, "license");
        json_put_text(json, "name", *licence);
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static const char *reference_to(struct inventory_document *document,
                                const struct inventory_part *part)
{
    /* A base may have one package for two architectures. */
    if (text_equal(part->kind, INVENTORY_BASE_PACKAGE) && part->purl)
        return part->purl;
    return arena_printf(document->arena, "%s:%s%s%s", part->kind, part->name,
                        part->version ? "@" : "", part->version ? part->version : "");
}

static bool put_part(struct inventory_document *document, const struct inventory_part *part,
                     struct error *err)
{
    struct json_writer *json = &document->json;

    begin_component(json, NULL, part->purl ? "library" : "data", part->name);
    json_put_text(json, "bom-ref", reference_to(document, part));
    put_optional(json, "version", part->version);
    put_optional(json, "purl", part->purl);
    json_put_text(json, "scope", text_equal(part->kind, "toolchain") ? "excluded" : "required");
    if (part->has_digest)
        put_hash(json, &part->digest);
    if (part->licences.count > 0)
        put_licences(json, &part->licences);

    json_begin_array(json, "properties");
    put_property(json, "hutch:kind", part->kind);
    put_property(json, "hutch:needed_by", part->needed_by);
    put_each(json, "hutch:step", &part->steps);
    put_source(json, &part->source);
    json_end_array(json);

    json_begin_array(json, "components");
    LIST_EACH (file, &part->files) {
        put_file(json, file);
        if (!flush(document, FLUSH_SIZE, err))
            return false;
    }
    json_end_array(json);
    json_end_object(json);
    return true;
}

static void put_kernel(struct json_writer *json, const struct inventory_kernel *kernel)
{
    if (!kernel->release)
        return;
    begin_component(json, NULL, "application", "linux");
    json_put_text(json, "bom-ref", "kernel");
    /* grype compares this with the version of a fix, which has Debian's revision. */
    json_put_text(json, "version",
                  kernel->source.version ? kernel->source.version : kernel->release);
    put_optional(json, "purl", kernel->purl);
    put_hash(json, &kernel->digest);
    json_begin_array(json, "properties");
    put_property(json, "hutch:kind", "kernel");
    put_property(json, "hutch:release", kernel->source.version ? kernel->release : NULL);
    put_source(json, &kernel->source);
    put_property(json, "hutch:profile", kernel->profile);
    put_count(json, "hutch:options_on", kernel->options_on);
    put_count(json, "hutch:source_files", kernel->source_files);
    put_count(json, "hutch:source_lines", kernel->source_lines);
    put_each(json, "hutch:feature", &kernel->features);
    put_each(json, "hutch:patch", &kernel->patches);
    put_each(json, "hutch:option", &kernel->options);
    json_end_array(json);
    json_end_object(json);
}

/* A list of what the part called NAME pulled in; or, for NULL, of what the image asked for. */
static void put_dependants(struct inventory_document *document, const struct inventory *inventory,
                           const char *reference, const char *name)
{
    struct json_writer *json = &document->json;

    json_begin_object(json, NULL);
    json_put_text(json, "ref", reference);
    json_begin_array(json, "dependsOn");
    if (!name && inventory->kernel.release)
        json_put_text(json, NULL, "kernel");
    LIST_EACH (part, &inventory->parts)
        if (text_equal(part->needed_by, name))
            json_put_text(json, NULL, reference_to(document, part));
    json_end_array(json);
    json_end_object(json);
}

static void put_header(struct json_writer *json, const struct inventory *inventory)
{
    json_put_text(json, "bomFormat", "CycloneDX");
    json_put_text(json, "specVersion", "1.6");
    json_put_number(json, "version", 1);
    json_begin_object(json, "metadata");
    begin_component(json, "component", "application", inventory->name);
    json_put_text(json, "bom-ref", "image");
    json_end_object(json);
    json_begin_array(json, "properties");
    put_count(json, "hutch:format", inventory->format);
    json_end_array(json);
    json_end_object(json);
}

static bool put_toolchain(struct inventory_document *document, const struct inventory *inventory,
                          struct error *err)
{
    LIST_EACH (part, &inventory->toolchain)
        if (!put_part(document, part, err))
            return false;
    return true;
}

static bool is_of_other_distro(const struct inventory *inventory, const struct inventory_part *part)
{
    return inventory->other_distro.name && text_equal(part->kind, origin_kind_name(ORIGIN_PACKAGE));
}

/*
 * Trivy looks every package of the top level up under one distribution, and gives up if it finds
 * both a deb and an apk there. It reads no deeper; grype does, and goes by each purl.
 */
static bool put_other_distro(struct inventory_document *document, const struct inventory *inventory,
                             struct error *err)
{
    struct json_writer *json = &document->json;

    begin_component(json, NULL, "platform", inventory->other_distro.name);
    put_optional(json, "version", inventory->other_distro.version);
    json_begin_array(json, "components");
    put_kernel(json, &inventory->kernel);
    LIST_EACH (part, &inventory->parts)
        if (is_of_other_distro(inventory, part) && !put_part(document, part, err))
            return false;
    json_end_array(json);
    json_end_object(json);
    return true;
}

static bool put_components(struct inventory_document *document, const struct inventory *inventory,
                           struct error *err)
{
    struct json_writer *json = &document->json;

    begin_component(json, NULL, "operating-system", inventory->distro.name);
    put_optional(json, "version", inventory->distro.version);
    json_end_object(json);
    if (!inventory->other_distro.name)
        put_kernel(json, &inventory->kernel);
    else if (!put_other_distro(document, inventory, err))
        return false;
    LIST_EACH (device, &inventory->devices) {
        begin_component(json, NULL, "device", device->name);
        json_put_text(json, "description", device->purpose);
        json_end_object(json);
    }
    LIST_EACH (part, &inventory->parts)
        if (!is_of_other_distro(inventory, part) && !put_part(document, part, err))
            return false;
    return inventory->format > 1 || put_toolchain(document, inventory, err);
}

/* Scanners take each of the `components` as shipped, whatever its scope. */
static bool put_formulation(struct inventory_document *document, const struct inventory *inventory,
                            struct error *err)
{
    struct json_writer *json = &document->json;

    if (inventory->toolchain.count == 0)
        return true;
    json_begin_array(json, "formulation");
    json_begin_object(json, NULL);
    json_begin_array(json, "components");
    if (!put_toolchain(document, inventory, err))
        return false;
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    return true;
}

/* A UUID of version 8, from the SHA-256 of all that comes before it. */
static void put_serial_number(struct inventory_document *document)
{
    struct hasher hasher = document->flushed;

    hasher_add(&hasher, document->json.out->data, document->json.out->size);

    struct digest digest = hasher_finish(&hasher);
    digest.bytes[6] = (digest.bytes[6] & 0x0f) | 0x80;
    digest.bytes[8] = (digest.bytes[8] & 0x3f) | 0x80;

    struct digest_text hex = digest_hex(&digest);
    json_put_text(&document->json, "serialNumber",
                  arena_printf(document->arena, "urn:uuid:%.8s-%.4s-%.4s-%.4s-%.12s", hex.s,
                               hex.s + 8, hex.s + 12, hex.s + 16, hex.s + 20));
}

bool inventory_write(const struct inventory *inventory, int fd, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct inventory_document document = {
        {.out = &out, .indent_levels = 4}, &arena, fd, hasher_start()};
    struct json_writer *json = &document.json;

    json_begin_object(json, NULL);
    put_header(json, inventory);
    json_begin_array(json, "components");
    if (!put_components(&document, inventory, err))
        return false;
    json_end_array(json);
    if (inventory->format > 1 && !put_formulation(&document, inventory, err))
        return false;

    json_begin_array(json, "dependencies");
    put_dependants(&document, inventory, "image", NULL);
    LIST_EACH (part, &inventory->parts)
        if (text_equal(part->kind, origin_kind_name(ORIGIN_PACKAGE)))
            put_dependants(&document, inventory, reference_to(&document, part), part->name);
    json_end_array(json);
    if (inventory->format > 1)
        put_serial_number(&document);
    json_end_object(json);
    return flush(&document, 0, err);
}
