/* The tables of fields and rules as Markdown, for the manual and for an editor's hover. */
#pragma once

#include "spec/fields/fields.h"

void manual_write_fields(struct buffer *out);
void manual_write_rules(struct buffer *out);

/* All that the table says about one field. */
const char *manual_describe(struct arena *arena, const struct spec_field *field);
