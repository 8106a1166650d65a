/* The rate of the processor's time stamp counter, which an emulated guest shares with its host. */
#pragma once

#include <stdint.h>

/* Takes a few milliseconds. */
uint64_t host_counter_khz(void);
