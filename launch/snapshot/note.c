/* A checkpoint's note: writing it, reading both versions, and comparing it with a run. */
#include "launch/snapshot/note.h"

#include <stdio.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "verify/monitor_choice.h"

#define refuse(...) error_set(err, ERROR_UNTRUSTED, __VA_ARGS__)

void checkpoint_note_write(const struct checkpoint_note *note, struct buffer *out)
{
    struct json_writer json = {.out = out};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", CHECKPOINT_NOTE_FORMAT);
    json_put_digest(&json, "image", &note->image);
    json_put_text(&json, "image_path", note->image_path);
    json_put_text(&json, "run", note->run);
    json_put_digest(&json, "shape", &note->shape);
    json_put_digest(&json, "monitor", &note->monitor);
    json_put_text(&json, "monitor_name", note->monitor_name);
    json_put_number(&json, "first_disk_bytes", note->first_disk_bytes);
    json_put_text(&json, "band", note->band);
    json_put_bool(&json, "terminal", note->has_terminal);
    json_begin_object(&json, "limits");
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (note->limits.value[i] != LIMIT_NONE)
            json_put_number(&json, limit_fields[i].key, note->limits.value[i]);
    json_end_object(&json);
    json_begin_array(&json, "bindings");
    LIST_EACH (grant, &note->grants) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "grant", grant->name);
        json_put_text(&json, "kind", grant->kind);
        json_put_text(&json, "state", grant->state);
        json_put_text(&json, "value", grant->value);
        if (grant->size)
            json_put_number(&json, "size", grant->size);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_number(&json, "wire_version", note->guest.wire_version);
    json_put_number(&json, "wire_features", note->guest.wire_features);
    json_put_number(&json, "uncredited_input_bytes", note->guest.uncredited_input);
    json_put_bool(&json, "ended_its_run", note->ended_its_run);
    json_put_strings(&json, "cpu_features", &note->cpu_features);
    if (note->layers.count) {
        json_begin_array(&json, "layers");
        for (size_t i = 0; i < note->layers.count; i++)
            json_put_text(&json, NULL, note->layers.names[i].s);
        json_end_array(&json);
    }
    json_end_object(&json);
}

static bool parse_layers(const cJSON *list, struct layer_stack *layers, struct error *err)
{
    JSON_EACH (item, list) {
        if (layers->count == MONITOR_LAYERS_MAX || !cJSON_IsString(item))
            return error_set(err, ERROR_INVALID, "its layers are malformed");
        snprintf(layers->names[layers->count++].s, sizeof layers->names[0].s, "%s",
                 item->valuestring);
    }
    return true;
}

static bool parse_guest(struct arena *arena, const cJSON *root, struct checkpoint_note *note,
                        struct error *err)
{
    uint64_t version = 0;
    uint64_t features = 0;
    uint64_t input = 0;

    if (!json_need_version(root, "format", CHECKPOINT_NOTE_FORMAT, err) ||
        !json_need_version(root, "wire_version", WIRE_VERSION, err) ||
        !json_need_number(root, "wire_version", &version, err) ||
        !json_need_number(root, "wire_features", &features, err) ||
        !json_need_number(root, "uncredited_input_bytes", &input, err))
        return false;
    note->guest = (struct guest_state){(uint32_t)version, (uint32_t)features,
                                       (uint32_t)SMALLER(input, WIRE_WINDOW)};
    return json_need_text(root, "run", &note->run, err) &&
           parse_layers(json_get(root, "layers"), &note->layers, err) &&
           json_need_bool(root, "ended_its_run", &note->ended_its_run, err) &&
           (!json_get(root, "cpu_features") ||
            json_need_strings(arena, root, "cpu_features", &note->cpu_features, err));
}

static bool parse_run(struct arena *arena, const cJSON *run, struct checkpoint_note *note,
                      struct error *err)
{
    note->band = json_text(run, "band");
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (!json_need_number(json_get(run, "limits"), limit_fields[i].key, &note->limits.value[i],
                              err))
            note->limits.value[i] = LIMIT_NONE;
    JSON_EACH (item, json_get(run, "bindings")) {
        struct noted_grant *grant = list_push(arena, &note->grants);

        grant->value = json_text(item, "value");
        if (!json_need_text(item, "grant", &grant->name, err) ||
            !json_need_text(item, "kind", &grant->kind, err) ||
            !json_need_text(item, "state", &grant->state, err) ||
            (json_get(item, "size") && !json_need_number(item, "size", &grant->size, err)))
            return false;
    }
    return json_need_digest(run, "image", &note->image, err) &&
           json_need_bool(run, "terminal", &note->has_terminal, err);
}

bool checkpoint_note_parse(struct arena *arena, struct bytes text, struct checkpoint_note *note_out,
                           struct error *err)
{
    const cJSON *root = NULL;

    if (!json_parse(arena, text, &root, err))
        return false;

    /* Version 1 states no version, and describes the run in an object of its own. */
    const cJSON *first_version = json_get(root, "format") ? NULL : json_get(root, "order");
    const char *monitor = json_text(root, "monitor_name");
    *note_out = (struct checkpoint_note){.monitor_name = monitor ? monitor : MONITOR_NAME_QEMU,
                                         .image_path = json_text(root, "image_path"),
                                         .guest.wire_version = 1};
    return (first_version || parse_guest(arena, root, note_out, err)) &&
           parse_run(arena, first_version ? first_version : root, note_out, err) &&
           json_need_digest(root, "shape", &note_out->shape, err) &&
           json_need_digest(root, "monitor", &note_out->monitor, err) &&
           json_need_number(root, "first_disk_bytes", &note_out->first_disk_bytes, err);
}

bool noted_grant_is(const struct noted_grant *grant, const char *state)
{
    return text_equal(grant->state, state);
}

bool noted_grant_is_fixed(const struct noted_grant *grant)
{
    return text_equal(grant->kind, "input") || text_equal(grant->kind, "env") ||
           text_equal(grant->kind, "volume") || text_equal(grant->kind, "workspace");
}

/* The guest holds what was fixed at its start, and lacks what had been dropped. A volume may be a
 * copy. */
static bool grant_fits(const struct noted_grant *then, const struct noted_grant *now,
                       struct error *err)
{
    bool was_active = noted_grant_is(then, "active");
    bool is_same = text_equal(then->value, now->value) || text_equal(then->kind, "volume");

    if (noted_grant_is(then, "dropped") && !noted_grant_is(now, "dropped"))
        return refuse("the grant %s was gone when it was made, and can't come back", then->name);
    if (noted_grant_is_fixed(then) &&
        (was_active != noted_grant_is(now, "active") || (was_active && !is_same)))
        return refuse("the %s %s must be as it was when it was made", then->kind, then->name);
    return true;
}

bool checkpoint_note_fits(const struct checkpoint_note *then, const struct checkpoint_note *now,
                          bool is_its_origin, struct error *err)
{
    if (!digest_equal(&then->image, &now->image))
        return refuse("it is of another image, %s", digest_text(&then->image).s);
    /* Runs that were resumed from one checkpoint share it, but nothing that came after. */
    if (!is_its_origin && !text_equal(then->run, now->run))
        return refuse("it is of another run");
    if (!text_equal(then->monitor_name, now->monitor_name))
        return refuse("it was made with the monitor %s, and resumes only on that",
                      text_printable(then->monitor_name).s);
    if (then->grants.count != now->grants.count)
        return refuse("it has other grants");
    for (size_t i = 0; i < then->grants.count; i++)
        if (!grant_fits(&then->grants.items[i], &now->grants.items[i], err))
            return false;
    if (then->has_terminal != now->has_terminal)
        return refuse("--tty must be as it was when it was made");
    return digest_equal(&then->shape, &now->shape) ||
           refuse("it needs the cpus, memory, scratch, disks and accelerator that it had");
}

bool checkpoint_features_fit(const struct strings *then, const struct strings *now,
                             struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings lacking = {0};

    LIST_EACH (feature, then)
        if (!strings_contain(now, *feature))
            *list_push(&arena, &lacking) = *feature;
    return lacking.count == 0 ||
           refuse("its guest's CPU had features that this one lacks: %s",
                  text_printable(strings_join(&arena, &lacking, ", ")).s) ||
           error_help(err, "resume it with the CPU, microcode, kernel and monitor that made it");
}
