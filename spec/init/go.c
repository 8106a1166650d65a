/* A Go module: its compiler, its dependencies and its main package. */
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "spec/init/languages.h"

/* What follows KEYWORD on the first line of TEXT that begins with it; or NULL. */
static const char *after_keyword(const char *text, const char *keyword)
{
    for (; *(text += strspn(text, " \t\r\n")); text += strcspn(text, "\r\n")) {
        const char *rest = text_starts_with(text, keyword) ? text + strlen(keyword) : "";
        if (*rest && strchr(" \t(", *rest))
            return rest + strspn(rest, " \t");
    }
    return NULL;
}

void go_await_vendor(struct outline *outline, const char *folder, const char *to,
                     struct spec_files *files)
{
    struct arena *arena = outline->arena;
    const char *manifest = outline_path(outline, folder, "go.mod");
    const char *vendor = outline_path(outline, folder, "vendor");

    outline_add(outline, &outline->used, manifest);
    if (!after_keyword(outline_read(outline, manifest), "require"))
        return;
    outline_await(outline, vendor,
                  text_equal(folder, ".") ? "go mod vendor"
                                          : arena_printf(arena, "(cd %s && go mod vendor)",
                                                         text_word(outline->arena, folder)));
    *list_push(arena, files) =
        (struct spec_file){.from = vendor, .to = path_join(arena, to, "vendor")};
}

void go_add_toolchain(struct outline *outline, const char *image, struct outline_step *step)
{
    if (!image) {
        outline_add(outline, &step->packages, "golang-go");
        return;
    }
    *list_push(outline->arena, &step->files) = (struct spec_file){
        .source = SOURCE_IMAGE, .image = image, .from = "/usr/local/go", .to = "/usr/local/go"};
    *list_push(outline->arena, &step->lines) = "export PATH=/usr/local/go/bin:$PATH";
}

static struct strings names_in(const struct outline *outline, const char *folder)
{
    struct strings names = {0};
    struct error ignored;

    return folder_list(outline->arena, path_join(outline->arena, outline->folder, folder), &names,
                       &ignored)
               ? names
               : (struct strings){0};
}

static bool is_main_package(const struct outline *outline, const char *folder)
{
    struct strings names = names_in(outline, folder);

    LIST_EACH (name, &names) {
        if (!text_ends_with(*name, ".go") || text_ends_with(*name, "_test.go"))
            continue;
        const char *text = outline_read(outline, outline_path(outline, folder, *name));
        const char *package = after_keyword(text, "package");
        if (package && text_starts_with(package, "main") && strchr(" \t\r\n", package[4]) &&
            !strstr(text, "go:build ignore"))
            return true;
    }
    return false;
}

static const char *main_package(struct outline *outline)
{
    struct strings names = names_in(outline, "cmd"), found = {0};

    if (is_main_package(outline, "."))
        return ".";
    LIST_EACH (name, &names) {
        const char *folder = arena_printf(outline->arena, "./cmd/%s", *name);
        if (!is_main_package(outline, folder))
            continue;
        if (text_equal(*name, outline->name))
            return folder;
        *list_push(outline->arena, &found) = folder;
    }
    if (found.count != 1)
        outline_todo(outline, "%s: name the one to compile in the build step",
                     found.count ? "cmd/ has several main packages" : "no main package was found")
            ->quoted = found;
    return found.count > 0 ? found.items[0] : ".";
}

/* The image with the Go that go.mod asks for, if Debian's is older; or NULL. */
static const char *newer_image(const struct outline *outline)
{
    const char *text = after_keyword(outline_read(outline, "go.mod"), "go");

    if (!text || !text_starts_with(text, "1."))
        return NULL;
    const char *version = arena_copy(outline->arena, text, 2 + strspn(text + 2, "0123456789"));
    return strverscmp(version, DEBIAN_GO) > 0 ? arena_printf(outline->arena, "golang:%s", version)
                                              : NULL;
}

bool go_survey(struct outline *outline)
{
    struct arena *arena = outline->arena;
    struct outline_step step = {.title = "The image holds the compiled program alone."};

    if (!outline_has(outline, "go.mod"))
        return false;
    *list_push(arena, &step.files) = (struct spec_file){.from = ".", .to = "/src"};
    go_await_vendor(outline, ".", "/src", &step.files);
    go_add_toolchain(outline, newer_image(outline), &step);
    *list_push(arena, &step.lines) = "cd /src";
    *list_push(arena, &step.lines) =
        arena_printf(arena, "CGO_ENABLED=0 go build -trimpath -o /out/usr/bin/%s %s", outline->name,
                     text_word(outline->arena, main_package(outline)));
    *list_push(arena, &outline->steps) = step;
    *list_push(arena, &outline->command) = path_join(arena, "/usr/bin", outline->name);
    return true;
}
