/* The kits that are compiled into hutch: the current one, file by file, and each released one. */
#include <string.h>

#include "base/text.h"
#include "builder/kit/kit.h"

/* Names and contents in turn, each ended by a NUL byte. An empty name follows the last. */
extern const char kit_embedded[];

#define EMBED(name, path) ".asciz \"" name "\"\n.incbin \"" path "\"\n.byte 0\n"
__asm__(".pushsection .rodata\n"
        "kit_embedded:\n"
#include "kit-files.inc"
        ".byte 0\n"
        ".popsection\n");

static struct kit_files embedded_files(struct arena *arena, bool released)
{
    struct kit_files files = {0};

    for (const char *name = kit_embedded; *name;) {
        struct bytes content = bytes_of_text(name + strlen(name) + 1);

        if (text_starts_with(name, "released/") == released)
            *list_push(arena, &files) = (struct kit_file){name, content};
        name = content.data + content.size + 1;
    }
    return files;
}

bool kit_current(struct arena *arena, struct kit *kit_out, struct error *err)
{
    struct kit_files files = embedded_files(arena, false);

    return kit_pack(arena, &files, kit_out, err);
}

bool kit_first_root(struct arena *arena, struct kit *kit_out, struct error *err)
{
    static const char folder[] = "released/root-1/";
    struct kit_files released = embedded_files(arena, true), files = {0};

    LIST_EACH (file, &released)
        if (text_starts_with(file->name, folder))
            *list_push(arena, &files) = (struct kit_file){
                arena_printf(arena, "root/%s", file->name + strlen(folder)), file->content};
    return kit_pack(arena, &files, kit_out, err);
}

bool kit_shipped(struct arena *arena, const struct digest *digest, struct kit *kit_out,
                 struct error *err)
{
    struct kit_files releases = embedded_files(arena, true);

    if (!kit_current(arena, kit_out, err))
        return false;
    if (digest_equal(&kit_out->digest, digest))
        return true;
    LIST_EACH (release, &releases) {
        struct digest found = digest_of(release->content);
        if (digest_equal(&found, digest))
            return kit_parse(arena, release->content, kit_out, err);
    }
    error_record(err, ERROR_MISSING, "this hutch does not ship the kit %s", digest_text(digest).s);
    return error_help(err, "use the hutch that made the lock, or a later one; "
                           "or move to this one's kit with `hutch lock --update`");
}
