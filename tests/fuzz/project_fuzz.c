/* Any bytes as each file that `hutch init` reads of a project: the spec is well-formed. */
#include <stdlib.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/fields/document.h"
#include "spec/init/starter.h"
#include "spec/load/load.h"
#include "tests/support/fuzz.h"

/* The first of each row chooses the language. */
static const char *const projects[] = {"go.mod main.go", "requirements.txt .python-version",
                                       "package.json package-lock.json .nvmrc"};

static void survey(struct arena *arena, const char *folder, const char *files, struct bytes content)
{
    struct strings names = strings_split(arena, files, " ");
    struct outline outline = {arena, folder, .name = "name"};
    struct error err;

    LIST_EACH (name, &names)
        fuzz_require(
            file_write(path_join(arena, folder, *name), content, 0644, DRAFT_PASSING, &err));
    starter_survey(&outline, names.items[0]);
    (void)outline_report(&outline);

    struct document *document =
        document_read(arena, "hutch.yaml", bytes_of_text(outline_write(&outline)), SCRUTINY_TEXT);
    fuzz_require(document->yaml.is_whole && document->spec.grants.count == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    char *folder =
        path_join(&arena, getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "project-XXXXXX");
    struct error err;

    fuzz_require(mkdtemp(folder) != NULL);
    for (size_t i = 0; i < COUNT_OF(projects); i++)
        survey(&arena, folder, projects[i], (struct bytes){(const char *)data, size});
    fuzz_require(folder_remove(folder, &err));
    return 0;
}
