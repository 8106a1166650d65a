/* The names of a guest's CPU features. Kept checkpoints hold them, so a bit's name never changes.
 */
#include "base/text.h"
#include "launch/monitor/builtin/builtin.h"

/* Linux's names, from bit 0 on. A bit that has none here is named for its place. */
static const struct {
    const char *place, *names;
} words[FEATURE_WORDS] = {
    [FEATURES_1_ECX] = {"1.ecx", "pni pclmulqdq - - - - - - - ssse3 - - fma cx16 - - - pcid - "
                                 "sse4_1 sse4_2 x2apic movbe popcnt - aes xsave - avx f16c rdrand"},
    [FEATURES_1_EDX] = {"1.edx", ""},
    [FEATURES_7_EBX] = {"7.ebx",
                        "fsgsbase - - bmi1 hle avx2 - smep bmi2 erms invpcid rtm - - mpx - "
                        "avx512f avx512dq rdseed adx smap avx512ifma - clflushopt clwb - "
                        "avx512pf avx512er avx512cd sha_ni avx512bw avx512vl"},
    [FEATURES_7_ECX] = {"7.ecx", "- avx512vbmi umip pku - - avx512_vbmi2 - gfni vaes vpclmulqdq "
                                 "avx512_vnni avx512_bitalg - avx512_vpopcntdq - la57 - - - - - "
                                 "rdpid - - cldemote - movdiri movdir64b"},
    [FEATURES_7_EDX] = {"7.edx", ""},
    [FEATURES_7_1_EAX] = {"7.1.eax", "- - - - avx_vnni avx512_bf16"},
    [FEATURES_7_1_EDX] = {"7.1.edx", ""},
    [FEATURES_D_EAX] = {"d.eax", ""},
    [FEATURES_D_1_EAX] = {"d.1.eax", "xsaveopt xsavec xgetbv1 xsaves"},
    [FEATURES_80000001_ECX] = {"80000001.ecx", "lahf_lm - - - - abm sse4a"},
    [FEATURES_80000001_EDX] = {"80000001.edx", ""},
    [FEATURES_80000008_EBX] = {"80000008.ebx", ""},
};

struct strings builtin_name_features(struct arena *arena, const uint32_t values[FEATURE_WORDS])
{
    struct strings features = {0};

    for (size_t i = 0; i < FEATURE_WORDS; i++) {
        struct strings names = strings_split(arena, words[i].names, " ");

        for (size_t bit = 0; bit < 32; bit++)
            if (values[i] >> bit & 1)
                *list_push(arena, &features) =
                    bit < names.count && !text_equal(names.items[bit], "-")
                        ? names.items[bit]
                        : arena_printf(arena, "cpuid.%s.%zu", words[i].place, bit);
    }
    strings_sort_unique(&features);
    return features;
}
