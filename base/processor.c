/* Asks the processor itself. */
#include "base/processor.h"

#include <cpuid.h>

#define BASIC_FEATURES 1
#define EXTENDED_FEATURES 0x80000001
#define VMX (1U << 5)
#define SVM (1U << 2)

static bool has_feature(unsigned leaf, unsigned bit)
{
    unsigned features = 0;
    unsigned unused = 0;

    return __get_cpuid(leaf, &unused, &unused, &features, &unused) && features & bit;
}

bool processor_has_vmx(void)
{
    return has_feature(BASIC_FEATURES, VMX);
}

bool processor_can_virtualize(void)
{
    return processor_has_vmx() || has_feature(EXTENDED_FEATURES, SVM);
}
