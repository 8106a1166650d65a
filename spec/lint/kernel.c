/* Whether the kernel has the features that the spec's packages are known to need. */
#include <fnmatch.h>

#include "base/text.h"
#include "spec/lint/checks.h"

static const struct lint_feature {
    const char *name, *packages;
    bool in_standard, in_full;
} features[] = {
#define KERNEL_FEATURE(name, summary, provides, signs, packages, in_standard, in_full) \
    {name, packages, in_standard, in_full},
#include "kernel-features.inc"
};

static bool is_in_kernel(const struct spec_kernel *kernel, const struct lint_feature *feature)
{
    return strings_contain(&kernel->features, feature->name) ||
           (feature->in_standard && text_equal(kernel->profile, "standard")) ||
           (feature->in_full && text_equal(kernel->profile, "full"));
}

static bool is_needed_by(const struct lint_feature *feature, const char *package)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings patterns = strings_split(&arena, feature->packages, " ");

    LIST_EACH (pattern, &patterns)
        if (fnmatch(*pattern, package, 0) == 0)
            return true;
    return false;
}

static void check_package(struct document *document, const struct element *package)
{
    struct strings lacking = {0};

    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (*features[i].packages && !is_in_kernel(&document->spec.kernel, &features[i]) &&
            is_needed_by(&features[i], package->value))
            *list_push(document->arena, &lacking) = features[i].name;
    if (lacking.count == 0)
        return;

    const char *names = strings_join(document->arena, &lacking, " and ");
    struct finding *finding =
        finding_add(&document->findings, RULE_NEEDS_FEATURE, package->range,
                    "%s needs %s, which the kernel lacks", package->value, names);
    finding_help(&document->findings, finding,
                 "set kernel.profile to full, or add %s to kernel.features", names);
}

void check_kernel(struct document *document)
{
    /* A browser that is told so needs nothing for a sandbox of its own. */
    if (strings_contain(&document->spec.command, "--no-sandbox"))
        return;
    ELEMENT_EACH (package, element_get(document->yaml.root, "packages"))
        if (package->value)
            check_package(document, package);
}
