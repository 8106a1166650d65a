/* The least guest that there is, for trying a host's machine. It says one byte, and halts. */
#pragma once

#include "base/buffer.h"

/* ASCII's "acknowledge", which no monitor prints in a message of its own. */
#define GREETER_BYTE 0x06

/* As a kernel for the PVH boot protocol. */
struct bytes greeter_kernel(void);
