/* Asks the processor itself. */
#include "base/processor.h"

#include <cpuid.h>

bool processor_can_virtualize(void)
{
    enum { BASIC_FEATURES = 1, VMX = 1 << 5, SVM = 1 << 2 };
    const unsigned extended_features = 0x80000001;
    unsigned features = 0;
    unsigned unused = 0;

    return (__get_cpuid(BASIC_FEATURES, &unused, &unused, &features, &unused) && features & VMX) ||
           (__get_cpuid(extended_features, &unused, &unused, &features, &unused) && features & SVM);
}
