/* What follows from a spec's `pip` and `npm`, and from the `uses` of its steps. */
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "spec/spec.h"

bool spec_prefers_base_python(const struct spec *spec)
{
    LIST_EACH (package, &spec->packages)
        if (text_starts_with(*package, "python3"))
            return false;
    return spec->base != NULL;
}

bool spec_prefers_base_node(const struct spec *spec)
{
    return spec->base && !strings_contain(&spec->packages, "nodejs");
}

bool spec_needs_npm_dev(const struct spec *spec)
{
    LIST_EACH (step, &spec->build)
        if (strings_contain(&step->uses, "npm"))
            return true;
    return spec->npm_dev;
}

struct strings spec_step_packages(struct arena *arena, const struct spec *spec,
                                  const struct spec_step *step)
{
    struct strings packages = {0};

    LIST_EACH (package, &step->packages)
        *list_push(arena, &packages) = *package;
    if (strings_contain(&step->uses, "pip") && !spec_prefers_base_python(spec))
        *list_push(arena, &packages) = "python3";
    if (strings_contain(&step->uses, "npm") && !spec_prefers_base_node(spec)) {
        *list_push(arena, &packages) = "nodejs";
        *list_push(arena, &packages) = "npm";
    }
    strings_sort_unique(&packages);
    return packages;
}

const char *spec_files_place(struct arena *arena, const struct spec_files *files, const char *path)
{
    LIST_EACH (file, files) {
        if (file->source != SOURCE_LOCAL)
            continue;
        if (text_equal(file->from, path))
            return file->to;
        if (text_equal(file->from, ".") && !text_starts_with(path, ".."))
            return path_join(arena, file->to, path);
        if (path_is_within(path, file->from))
            return path_join(arena, file->to, path + strlen(file->from) + 1);
    }
    return NULL;
}
