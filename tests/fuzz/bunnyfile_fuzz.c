/* Any bytes as a bunnyfile: what is converted is well-formed, and has no field but those meant. */
#include <string.h>

#include "base/text.h"
#include "spec/fields/document.h"
#include "spec/init/bunnyfile.h"
#include "spec/load/load.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct conversion conversion;
    struct error err;

    if (!bunnyfile_convert(&arena, (struct bytes){(const char *)data, size}, "name", &conversion,
                           &err))
        return 0;
    struct document *document =
        document_read(&arena, "hutch.yaml", bytes_of_text(conversion.spec), SCRUTINY_TEXT);
    /* YAML limits a key to 1,024 characters, escapes included. */
    fuzz_require(document->yaml.is_whole || strlen(conversion.spec) > 1024);
    fuzz_require(document->spec.grants.count == 0);
    fuzz_require(!strings_contain(&document->spec.allow, "override"));
    return 0;
}
