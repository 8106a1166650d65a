/* One line of a .gitignore, as git reads it. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct gitignore_line {
    struct bytes pattern; /* empty for a comment or a blank line; a first slash stays in it */
    bool takes_back, is_for_folders, is_anchored;
};

/* LINE is without its line feed. */
struct gitignore_line gitignore_read_line(struct bytes line);
