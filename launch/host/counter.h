/* The rate of the processor's time stamp counter, which an emulated guest shares with its host. */
#pragma once

#include <stdint.h>

/* Takes a few milliseconds. */
uint64_t counter_khz(void);
