/*
 * Strict JSON reading. cJSON builds the tree; this refuses what cJSON would let through (repeated
 * keys, trailing text, bad UTF-8, bad escapes, \u0000, loose numbers) and looks keys up exactly.
 */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

/* Far above any document that hutch reads, and far below what the stack holds. */
#define JSON_DEPTH_MAX 64

/* The tree lives in ARENA: never cJSON_Delete() it. A UTF-8 byte order mark is skipped. */
MUST_USE bool json_parse(struct arena *arena, struct bytes text, const cJSON **root_out,
                         struct error *err);

/* The same for a file of at most LIMIT bytes; errors name the file. */
MUST_USE bool json_load(struct arena *arena, const char *path, uint64_t limit,
                        const cJSON **root_out, struct error *err);

/* The member KEY, or NULL if it is absent or OBJECT is no object. Calls can be nested. */
const cJSON *json_get(const cJSON *object, const char *key);

/* The member KEY if it is a string, else NULL. */
const char *json_text(const cJSON *object, const char *key);

/* The member KEY if json_need_number() would take it, and else FALLBACK. */
uint64_t json_number_or(const cJSON *object, const char *key, uint64_t fallback);

/* Visits an array's items or an object's members; a member's key is `item->string`. */
#define JSON_EACH(item, parent) \
    for (const cJSON *(item) = json_first(parent); (item); (item) = (item)->next)
const cJSON *json_first(const cJSON *parent);

/* Each of these needs the member KEY to be there with that type, and names it in an error. */
MUST_USE bool json_need_text(const cJSON *object, const char *key, const char **out,
                             struct error *err);
MUST_USE bool json_need_number(const cJSON *object, const char *key, uint64_t *out,
                               struct error *err);
MUST_USE bool json_need_bool(const cJSON *object, const char *key, bool *out, struct error *err);
MUST_USE bool json_need_digest(const cJSON *object, const char *key, struct digest *out,
                               struct error *err);
MUST_USE bool json_need_object(const cJSON *object, const char *key, const cJSON **out,
                               struct error *err);
MUST_USE bool json_need_array(const cJSON *object, const char *key, const cJSON **out,
                              struct error *err);
MUST_USE bool json_need_strings(struct arena *arena, const cJSON *object, const char *key,
                                struct strings *out, struct error *err);

/* Needs an object with no keys but those in KEYS, which are separated by spaces. */
MUST_USE bool json_need_known_keys(const cJSON *object, const char *keys, struct error *err);

/* Needs the member KEY to be a format version from 1 to NEWEST, and explains a later one. */
MUST_USE bool json_need_version(const cJSON *object, const char *key, uint64_t newest,
                                struct error *err);
