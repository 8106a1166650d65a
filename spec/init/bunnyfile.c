/* Reads the fields of a bunnyfile of version v0.1, and writes each as its counterpart. */
#include "spec/init/bunnyfile.h"

#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "base/text.h"
#include "spec/init/images.h"
#include "spec/yaml/edit.h"

/* The init that bunny's Linux images start with. hutch's own does its job. */
#define URUNIT "/urunit"

static const struct bunnyfile_shape {
    const char *parent, *key;
    enum element_kind kind;
} shapes[] = {
    {"", "version", ELEMENT_TEXT},
    {"", "platforms", ELEMENT_MAP},
    {"", "kernel", ELEMENT_MAP},
    {"", "rootfs", ELEMENT_MAP},
    {"", "envs", ELEMENT_LIST},
    {"", "cmd", ELEMENT_LIST},
    {"", "entrypoint", ELEMENT_LIST},
    {"", "cmdline", ELEMENT_TEXT},
    {"platforms", "framework", ELEMENT_TEXT},
    {"platforms", "version", ELEMENT_TEXT},
    {"platforms", "monitor", ELEMENT_TEXT},
    {"platforms", "architecture", ELEMENT_TEXT},
    {"kernel", "from", ELEMENT_TEXT},
    {"kernel", "path", ELEMENT_TEXT},
    {"rootfs", "from", ELEMENT_TEXT},
    {"rootfs", "path", ELEMENT_TEXT},
    {"rootfs", "type", ELEMENT_TEXT},
    {"rootfs", "include", ELEMENT_LIST},
};

struct converter {
    struct arena *arena;
    struct yaml yaml;
    struct buffer *out;
    struct strings *notes;
    bool has_base;
};

#define add_note(converter, ...) \
    (*list_push((converter)->arena, (converter)->notes) = \
         arena_printf((converter)->arena, __VA_ARGS__))

static bool refuse(struct converter *converter, struct range range, const char *message,
                   const char *help, struct error *err)
{
    struct position position = source_position(&converter->yaml.source, range.start);

    error_set(err, ERROR_INVALID, "%u:%u: %s", position.line + 1, position.column + 1, message);
    return error_help(err, "%s", help);
}

/* "" if the member is absent or empty, which bunny does not tell apart. */
static const char *text_of(const struct element *map, const char *key)
{
    const struct element *member = element_get(map, key);
    return member && member->kind == ELEMENT_TEXT ? member->text : "";
}

static bool check_shapes(struct converter *converter, const struct element *map, const char *name,
                         struct error *err)
{
    ELEMENT_EACH (member, map) {
        const char *key = member->key->text;
        const struct bunnyfile_shape *shape = shapes, *end = shapes + COUNT_OF(shapes);

        while (shape < end && !(text_equal(shape->parent, name) && text_equal(shape->key, key)))
            shape++;
        if (shape == end)
            add_note(converter, "left out \"%s\", which is no field of a bunnyfile",
                     text_printable(key).s);
        else if (member->kind != shape->kind && member->kind != ELEMENT_NULL)
            return refuse(
                converter, member->range,
                arena_printf(converter->arena, "%s is %s", key, element_kind_name(member)),
                arena_printf(converter->arena, "in a bunnyfile it is %s",
                             element_kind_name(&(struct element){.kind = shape->kind})),
                err);
        else if (member->kind == ELEMENT_MAP && !check_shapes(converter, member, key, err))
            return false;
    }
    return true;
}

static bool check_platform(struct converter *converter, struct error *err)
{
    const struct element *root = converter->yaml.root, *platform = element_get(root, "platforms");
    const char *framework = text_of(platform, "framework"),
               *machine = text_of(platform, "architecture");
    const char *version = text_of(root, "version"), *number = version + (*version == 'v');

    if (!*framework)
        return refuse(converter, root->range, "this is no bunnyfile: it has no platforms.framework",
                      "--from takes a bunnyfile, a Dockerfile, or a project's lock or manifest",
                      err);
    if (strcasecmp(framework, "linux") != 0)
        return refuse(converter, element_get(platform, "framework")->range,
                      arena_printf(converter->arena,
                                   "the framework is %s, and hutch runs only Linux programs",
                                   text_printable(framework).s),
                      "build the application for Linux, and start from hutch init", err);
    if (*machine && !text_equal(machine, "x86") && !text_equal(machine, "x86_64") &&
        !text_equal(machine, "amd64"))
        return refuse(
            converter, element_get(platform, "architecture")->range,
            arena_printf(converter->arena, "the architecture is %s", text_printable(machine).s),
            "hutch builds for x86-64 only", err);
    if (*version && !text_equal(number, "0.1") && !text_equal(number, "0.1.0") &&
        !text_starts_with(number, "0.0"))
        return refuse(
            converter, element_get(root, "version")->range,
            arena_printf(converter->arena, "the version is %s", text_printable(version).s),
            "hutch reads bunnyfiles up to v0.1", err);
    return true;
}

static void note_machine(struct converter *converter)
{
    const struct element *kernel = element_get(converter->yaml.root, "kernel");
    const char *monitor = text_of(element_get(converter->yaml.root, "platforms"), "monitor");

    if (*text_of(kernel, "path"))
        add_note(converter,
                 "replaced the prebuilt kernel (%s, from %s) with one that hutch compiles from "
                 "locked source",
                 text_printable(text_of(kernel, "path")).s,
                 text_printable(text_of(kernel, "from")).s);
    if (*monitor && !text_equal(monitor, "qemu"))
        add_note(converter, "replaced the monitor %s with a jailed QEMU",
                 text_printable(monitor).s);
}

static bool convert_base(struct converter *converter, const struct element *rootfs,
                         struct error *err)
{
    const char *from = text_of(rootfs, "from");

    if (*text_of(rootfs, "path") || text_equal(from, "local"))
        return refuse(converter, element_handle(rootfs),
                      "the root is a prebuilt disk or initrd, whose content hutch can't list",
                      "unpack it, and name its files under rootfs.include", err);
    converter->has_base = *from && !text_equal(from, "scratch");
    if (!converter->has_base)
        return true;

    struct strings allow = image_allowances(converter->arena, from);
    buffer_printf(converter->out, "base: %s\n",
                  yaml_scalar(converter->arena, image_spelling(converter->arena, from)));
    if (allow.count > 0)
        buffer_printf(converter->out, "allow: %s\n",
                      edit_list(converter->arena, &(struct yaml){0}, &allow));
    return true;
}

struct include {
    const char *image, *source, *destination;
};

static struct include read_include(struct arena *arena, const struct element *item)
{
    struct include include = {text_of(item, "from"), text_of(item, "source"),
                              text_of(item, "destination")};
    size_t length = strcspn(item->text, ":");

    if (item->kind == ELEMENT_TEXT) {
        include.source = arena_copy(arena, item->text, length);
        include.destination =
            item->text[length] && item->text[length + 1] ? item->text + length + 1 : include.source;
    }
    if (!*include.image || text_equal(include.image, "local"))
        include.image = NULL;
    return include;
}

static const char *joined_parts(struct arena *arena, const char *path)
{
    struct strings parts = strings_split(arena, path, "/"), kept = {0};

    LIST_EACH (part, &parts)
        if (!text_equal(*part, "."))
            *list_push(arena, &kept) = *part;
    return strings_join(arena, &kept, "/");
}

/* bunny copies into a destination that ends in a slash, and takes local paths from its context. */
static const char *convert_include(struct converter *converter, struct include include)
{
    struct arena *arena = converter->arena;
    const char *source = joined_parts(arena, include.source), *slash = strrchr(source, '/');
    const char *to = include.destination;

    if (include.destination != include.source && (text_ends_with(to, "/") || text_equal(to, ".")))
        to = arena_printf(arena, "%s/%s", to, slash ? slash + 1 : source);
    to = arena_printf(arena, "/%s", joined_parts(arena, to));
    if (text_equal(to, URUNIT))
        return "";
    if (!include.image)
        return arena_printf(arena, "  - {from: %s, to: %s}\n",
                            yaml_scalar(arena, *source ? source : "."), yaml_scalar(arena, to));
    return arena_printf(arena, "  - {image: %s, from: %s, to: %s}\n",
                        yaml_scalar(arena, image_spelling(arena, include.image)),
                        yaml_scalar(arena, arena_printf(arena, "/%s", source)),
                        yaml_scalar(arena, to));
}

static bool convert_includes(struct converter *converter, const struct element *rootfs,
                             struct error *err)
{
    const char *heading = "files:\n";

    ELEMENT_EACH (item, element_get(rootfs, "include")) {
        struct include include = read_include(converter->arena, item);
        if (!*include.source || !*include.destination)
            return refuse(
                converter, item->range, "this entry of include lacks a source or a destination",
                "write SOURCE:DESTINATION, or a map with from, source and destination", err);
        const char *line = convert_include(converter, include);
        if (*line) {
            buffer_printf(converter->out, "%s%s", heading, line);
            heading = "";
        }
    }
    return true;
}

static bool append_texts(struct converter *converter, const char *key, struct strings *texts,
                         struct error *err)
{
    ELEMENT_EACH (item, element_get(converter->yaml.root, key)) {
        if (item->kind != ELEMENT_TEXT)
            return refuse(converter, item->range,
                          arena_printf(converter->arena, "this item of %s is %s", key,
                                       element_kind_name(item)),
                          "put it in quotes", err);
        *list_push(converter->arena, texts) = item->text;
    }
    return true;
}

static bool convert_command(struct converter *converter, struct error *err)
{
    const struct element *root = converter->yaml.root;
    struct strings command = {0},
                   older = strings_split(converter->arena, text_of(root, "cmdline"), " ");

    if (!append_texts(converter, "entrypoint", &command, err) ||
        !append_texts(converter, "cmd", &command, err))
        return false;
    if (!element_first(element_get(root, "cmd")))
        LIST_EACH (word, &older)
            *list_push(converter->arena, &command) = *word;
    if (command.count > 0 && text_equal(command.items[0], URUNIT)) {
        add_note(converter, "replaced " URUNIT " with hutch's own init");
        command = (struct strings){command.items + 1, command.count - 1, 0};
    } else if (command.count > 0 && converter->has_base && !element_get(root, "entrypoint")) {
        add_note(converter, "if the base has an entry point, put it at the start of command");
    }
    if (command.count > 0)
        buffer_printf(converter->out, "command: %s\n",
                      edit_list(converter->arena, &(struct yaml){0}, &command));
    return command.count > 0 || converter->has_base ||
           refuse(converter, root->range, "nothing says what to run", "add cmd to the bunnyfile",
                  err);
}

/* Of two values for one name the later counts, as it does in a container. */
static bool convert_environment(struct converter *converter, struct error *err)
{
    struct arena *arena = converter->arena;
    struct strings names = {0};
    struct map values = {0};

    ELEMENT_EACH (item, element_get(converter->yaml.root, "envs")) {
        size_t length = strcspn(item->text, "=");
        const char *name = arena_copy(arena, item->text, length);
        if (length == 0 || !item->text[length])
            return refuse(converter, item->range, "this item of envs has no name or no value",
                          "write NAME=VALUE", err);
        if (!map_put(arena, &values, name, item->text + length + 1))
            *list_push(arena, &names) = name;
    }
    buffer_append_text(converter->out, names.count > 0 ? "env:\n" : "");
    LIST_EACH (name, &names)
        buffer_printf(converter->out, "  %s: %s\n", yaml_scalar(arena, *name),
                      yaml_scalar(arena, map_get(&values, *name)));
    return true;
}

bool bunnyfile_convert(struct arena *arena, struct bytes file, const char *name,
                       struct conversion *conversion, struct error *err)
{
    AUTO_BUFFER struct buffer spec = {0};
    struct findings findings = {.arena = arena};
    struct converter converter = {arena, yaml_read(&findings, file, 1), &spec, &conversion->notes,
                                  false};
    const struct element *root = converter.yaml.root, *rootfs = element_get(root, "rootfs");

    *conversion = (struct conversion){0};
    LIST_EACH (finding, &findings.list)
        return refuse(&converter, finding->range, finding->message, finding->help, err);
    if ((root->kind == ELEMENT_MAP && !check_shapes(&converter, root, "", err)) ||
        !check_platform(&converter, err))
        return false;
    note_machine(&converter);
    buffer_printf(&spec, "hutch: 1\nname: %s\n", yaml_scalar(arena, name));
    if (!convert_base(&converter, rootfs, err) || !convert_includes(&converter, rootfs, err) ||
        !convert_command(&converter, err) || !convert_environment(&converter, err))
        return false;
    add_note(&converter,
             "the program now runs as an ordinary user on a read-only root, for at most "
             "10m, and has no network until the spec has a listen or egress grant");
    conversion->spec = arena_text(arena, buffer_text(&spec));
    return true;
}
