/* From what a guest's kernel said that it lacks, to the feature that would supply it. */
#include "launch/worker/missing.h"

#include <string.h>

#include "base/text.h"

static const struct {
    const char *name, *summary, *provides;
} features[] = {
#define KERNEL_FEATURE(name, summary, provides, in_standard) {name, summary, provides},
#include "kernel-features.inc"
};

/* kernels/patches/name-what-is-missing.patch prints these. A serial console ends lines in CR LF. */
static bool was_missed(struct arena *arena, struct bytes console, const char *call)
{
    const char *line = arena_printf(arena, "hutch: missing %s\r\n", call);

    return console.size > 0 && memmem(console.data, console.size, line, strlen(line));
}

void missing_features_explain(struct bytes console, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(features); i++) {
        struct strings calls = strings_split(&arena, features[i].provides, " ");

        LIST_EACH (call, &calls) {
            if (!was_missed(&arena, console, *call))
                continue;
            buffer_printf(out,
                          "%sthe program asked for %s, which its kernel lacks; if that is why it "
                          "failed, add %s to kernel.features (%s)",
                          out->size ? "\n" : "", *call, features[i].name, features[i].summary);
            break;
        }
    }
}
