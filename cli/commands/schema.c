/* hutch schema: prints the table of fields, as a JSON Schema or as a reference. */
#include <stdio.h>

#include "base/command.h"
#include "base/text.h"
#include "spec/fields/manual.h"
#include "spec/fields/schema.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};

    (void)err;
    if (text_equal(option_value(call, "format"), "markdown"))
        manual_write_fields(&out);
    else
        schema_write(&out);
    fputs(buffer_text(&out), stdout);
    return true;
}

const struct command command_schema = {
    .name = "schema",
    .group = GROUP_WRITE,
    .summary = "print the spec's JSON Schema",
    .description = "The schema covers a spec's structure. `hutch lint` and `hutch lsp` check more.",
    .examples = "hutch schema >hutch.schema.json\n"
                "hutch schema --format markdown",
    .options =
        (const struct command_option[]){
            {.name = "format",
             .value = "json|markdown",
             .help = "the schema, or a reference of all fields"},
            {0},
        },
    .run = run,
};
