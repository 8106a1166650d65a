/* Signals as a descriptor, for a loop to poll. */
#pragma once

#include <stddef.h>

/* Blocks them, and returns a signalfd or -1. One that is ignored, as under nohup, stays ignored. */
int signals_catch(const int *numbers, size_t count);

/* Unblocks every signal. */
void signals_release(void);
