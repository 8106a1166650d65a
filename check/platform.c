/* Tells hardware from a virtual machine, and that from an emulator. */
#include "check/platform.h"

#include <cpuid.h>

#include "base/text.h"

#define LEAF_FEATURES 1
#define FEATURE_HYPERVISOR (1U << 31)
#define LEAF_HYPERVISOR 0x40000000

#define SIGNATURE_OF_QEMUS_EMULATOR "TCGTCGTCGTCG"

struct platform platform_detect(struct arena *arena)
{
    unsigned features = 0;
    unsigned unused = 0;
    unsigned signature[3] = {0};

    __cpuid(LEAF_FEATURES, unused, unused, features, unused);
    if (!(features & FEATURE_HYPERVISOR))
        return platform_of(NULL);
    __cpuid(LEAF_HYPERVISOR, unused, signature[0], signature[1], signature[2]);
    return platform_of(arena_copy(arena, signature, sizeof signature));
}

struct platform platform_of(const char *signature)
{
    if (!signature)
        return (struct platform){PLATFORM_HARDWARE, NULL};
    bool is_emulated = text_equal(signature, SIGNATURE_OF_QEMUS_EMULATOR);
    return (struct platform){is_emulated ? PLATFORM_EMULATED : PLATFORM_NESTED, signature};
}

const char *platform_name(const struct platform *platform)
{
    static const char *const names[] = {
        [PLATFORM_HARDWARE] = "hardware",
        [PLATFORM_NESTED] = "nested",
        [PLATFORM_EMULATED] = "emulated",
    };

    return names[platform->kind];
}

const char *platform_not_shown(struct arena *arena, const struct platform *platform)
{
    if (platform->kind == PLATFORM_HARDWARE)
        return NULL;
    if (platform->kind == PLATFORM_EMULATED)
        return "This host's processor is emulated by QEMU. The verdicts show that hutch and KVM "
               "work together. They do not show isolation by hardware, how a real processor "
               "behaves, or that ceilings hold at its speed.";
    return arena_printf(arena,
                        "This host is itself a virtual machine, under \"%s\". That hypervisor "
                        "provides the virtualization which KVM uses here, so a guest's isolation "
                        "rests on it too. The check does not examine it, and ceilings are shown "
                        "only as shares of what it gives this host.",
                        text_printable(platform->hypervisor).s);
}
