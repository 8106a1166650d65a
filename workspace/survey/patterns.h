/* From the lines of a .gitignore to the rules of guest/ignore.h. */
#pragma once

#include "base/buffer.h"
#include "guest/ignore.h"

/* Appends a section for FOLDER, whose path has no slash at its end, with the patterns in TEXT. */
void patterns_append(struct buffer *rules, enum ignore_section kind, const char *folder,
                     const char *text);
