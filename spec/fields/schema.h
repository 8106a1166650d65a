/* The spec's structure as a JSON Schema, for editors that have no language server for it. */
#pragma once

#include "base/buffer.h"

/* Draft 7, which is what editors read. It refuses nothing that the linter accepts. */
void schema_write(struct buffer *out);
