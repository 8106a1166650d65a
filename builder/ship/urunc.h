/* An image for urunc, which boots it without hutch's launcher. docs/engines.md has the terms. */
#pragma once

#include "verify/image.h"

/* The kernel feature that such an image needs, which is also the name of its init. */
#define URUNC_FEATURE "urunc"

/* Refuses an image without the feature, or with grants that only the launcher can honour. */
MUST_USE bool urunc_export(const struct image *image, const char *path, struct error *err);
