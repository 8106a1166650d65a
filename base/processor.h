/* What this host's processor can do. */
#pragma once

#include <stdbool.h>

/* Whether it has vmx or svm. Without either, /dev/kvm must not even be opened. */
bool processor_can_virtualize(void);

/* Intel's kind of the two. */
bool processor_has_vmx(void);
