/* From a spec to the kernel options that it needs. */
#include "builder/kernel/options.h"

#include "base/text.h"

static const struct {
    enum spec_grant_kind kind;
    const char *feature;
} grant_needs[] = {
    {SPEC_GRANT_VOLUME, "ext4"},       {SPEC_GRANT_EGRESS, "sockets"},
    {SPEC_GRANT_SECRET, "sockets"},    {SPEC_GRANT_IDENTITY, "sockets"},
    {SPEC_GRANT_LISTEN, "sockets"},    {SPEC_GRANT_WORKSPACE, "ext4"},
    {SPEC_GRANT_WORKSPACE, "overlay"},
};

static bool choose_features(struct arena *arena, const struct kit *kit, const struct spec *spec,
                            struct strings *features, struct error *err)
{
    const char *profile = arena_printf(arena, "kernels/profiles/%s.features", spec->kernel.profile);

    if (!kit_lines(arena, kit, profile, features, err))
        return error_wrap(err, "kernel profile \"%s\"", text_printable(spec->kernel.profile).s);
    LIST_EACH (feature, &spec->kernel.features)
        *list_push(arena, features) = *feature;
    LIST_EACH (grant, &spec->grants)
        for (size_t i = 0; i < COUNT_OF(grant_needs); i++)
            if (grant->kind == grant_needs[i].kind)
                *list_push(arena, features) = grant_needs[i].feature;
    if (spec->writable.count)
        *list_push(arena, features) = "overlay";
    strings_sort_unique(features);
    return true;
}

bool kernel_choose(struct arena *arena, const struct kit *kit, const struct spec *spec,
                   struct kernel_choice *choice_out, struct error *err)
{
    if (!choose_features(arena, kit, spec, &choice_out->features, err) ||
        !kit_lines(arena, kit, "kernels/base.config", &choice_out->options, err))
        return false;
    LIST_EACH (feature, &choice_out->features) {
        const char *fragment = arena_printf(arena, "kernels/features/%s.config", *feature);
        struct strings options;

        if (!kit_lines(arena, kit, fragment, &options, err))
            return error_wrap(err, "kernel feature \"%s\"", text_printable(*feature).s);
        LIST_EACH (option, &options)
            *list_push(arena, &choice_out->options) = *option;
    }
    strings_sort_unique(&choice_out->options);
    return true;
}
