/* The readers of what inputs bring survive any bytes, and let no name climb out of a folder. */
#include <string.h>

#include "builder/fetch/settings.h"
#include "builder/fetch/url.h"
#include "builder/inputs/git_address.h"
#include "builder/inputs/git_complaint.h"
#include "builder/inputs/git_export.h"
#include "builder/inputs/manifest.h"
#include "builder/inputs/wheel.h"
#include "builder/registry/registry.h"
#include "spec/pins/package_lock.h"
#include "spec/pins/python_list.h"
#include "tests/support/fuzz.h"

/* Whatever a file includes has the same text. */
static bool read_same(struct arena *arena, const void *text, const char *path,
                      struct bytes *text_out, struct error *err)
{
    (void)arena;
    (void)err;
    fuzz_require(path[0] != '/' && !text_starts_with(path, "../"));
    *text_out = *(const struct bytes *)text;
    return true;
}

static void read_as_python(struct arena *arena, struct bytes text)
{
    struct strings links = wheel_page_links(arena, text.data);
    struct wheel_target target =
        wheel_target_of(arena, "3", strings_split(arena, "py3-none-any", " "));
    struct python_list list;
    struct wheel_name name;
    struct error err;

    if (python_list_load(arena, &(struct pins_reader){read_same, &text}, "a/b", &list, &err))
        LIST_EACH (each, &list.requirements.list)
            fuzz_require(
                (each->hashes.count > 0 || each->commit || each->kind == REQUIREMENT_FOLDER) &&
                !(each->path && each->path[0] == '/') && !strchr(each->marker, '\n'));
    LIST_EACH (link, &links) {
        const char *file_name = url_file_name(arena, *link);
        if (wheel_parse_name(arena, file_name, &name) && wheel_score(&name, &target))
            fuzz_require(!strchr(file_name, '/'));
    }
}

static void read_as_json(struct arena *arena, struct bytes text)
{
    struct package_lock lock;
    struct npm_package again;
    struct image_defaults defaults;
    struct lock_files blobs;
    struct digest digest;
    const cJSON *document = NULL;
    struct error err;

    if (package_lock_parse(arena, text, (struct npm_choice){.has_dev = true}, &lock, &err)) {
        LIST_EACH (link, &lock.links)
            fuzz_require(!text_starts_with(link->target, "../") && !strstr(link->folder, "/../"));
        LIST_EACH (each, &lock.packages)
            fuzz_require(
                npm_package_from_label(arena, npm_package_label(arena, each), &again, &err) &&
                !strstr(again.folder, "/../"));
    }
    if (manifest_read_configuration(arena, text, &defaults, &err))
        fuzz_require(!defaults.workdir || defaults.workdir[0]);
    if (!json_parse(arena, text, &document, &err))
        return;
    if (manifest_choose(document, NULL, &digest, &err))
        fuzz_require(manifest_is_index(document));
    if (manifest_list_blobs(arena, document, &blobs, &err))
        fuzz_require(blobs.count > 0);
}

static void read_as_git(struct arena *arena, struct bytes text)
{
    const char *path = NULL;
    uint64_t done = 0, total = 0;
    struct git_entry entry;
    struct error err;

    if (git_address_check(arena, text.data, &path, &err) && !path)
        fuzz_require(text.data[0] != '-' && !text_starts_with(text.data, "ext::"));
    fuzz_require(!strpbrk(git_complaint_summary(arena, text.data), "\033\r\n"));
    git_complaint_progress(text.data, &done, &total);
    fuzz_require(done <= total);
    for (size_t size = text.size; git_take_entry(&text, 20, &entry); size = text.size)
        fuzz_require(text.size < size && strlen(entry.id) == 40);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = {arena_copy(&arena, data, size), size};
    struct reference reference;
    struct error err;

    read_as_python(&arena, text);
    read_as_json(&arena, text);
    read_as_git(&arena, text);
    settings_parse(&arena, text.data, &(struct map){0});
    registry_challenge_parameter(&arena, text.data, "scope");
    fuzz_require(!strchr(url_shown(text.data).s, '\n'));
    if (reference_parse(&arena, text.data, &reference, &err))
        fuzz_require(!strstr(reference.repository, "/..") && !strpbrk(reference.host, "/@"));
    return 0;
}
