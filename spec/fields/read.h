/* Reads a document's tree by the table of fields. */
#pragma once

#include "spec/fields/document.h"

/* Fills in document->spec, notes on each element what it was read as, and reports what is wrong. */
void fields_read(struct document *document);

/* The rest is for spec/fields/. PATH names an element in messages: "files[2].to". */
struct field_path {
    const struct field_path *parent; /* NULL for the spec itself */
    const char *key;                 /* NULL for a list's item */
    size_t index;
};

const char *field_path_text(struct arena *arena, const struct field_path *path);

/* The record's kind, from the keys that MAP has. */
int record_kind_of(const struct record *record, const struct element *map);

/* Reports a key that the record, being of KIND, lacks; returns the key that was meant, or NULL. */
const char *report_stray_key(struct document *document, const struct record *record, int kind,
                             const struct element *map, const struct element *member);

/* Reports that MAP lacks FIELD; or, if that is NULL, each of the keys that give it a kind. */
void report_missing_key(struct document *document, const struct record *record,
                        const struct element *map, const struct field_path *path,
                        const struct spec_field *field);

/* Reports that ELEMENT is not WANTED, which is what FIELD or one of its items holds. */
void report_wrong_type(struct document *document, const struct spec_field *field,
                       const struct element *element, const struct field_path *path,
                       const char *wanted);

/* Reports a command that is written as the one line in TEXT, with a fix that replaces ELEMENT. */
void report_shell_line(struct document *document, const struct element *element, const char *text);
