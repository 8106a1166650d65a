/* What was withheld from the inputs, and how to let a credential in. */
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "launch/run/run.h"

#define PLAIN_IN_YAML "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"

/* Neither a spec nor a policy can name any other. */
static bool is_printable(const char *path)
{
    AUTO_BUFFER struct buffer shown = {0};

    text_append_printable(&shown, path, strlen(path));
    return shown.size == strlen(path);
}

/* A bare word that has no dot or slash might be taken for null, a number or a flag. */
static void append_item(struct buffer *line, const char *path)
{
    buffer_append_text(line, line->size ? ", " : "");
    if (!path[strspn(path, PLAIN_IN_YAML)] && strpbrk(path, "./") && !strchr("-0123456789", *path))
        buffer_append_text(line, path);
    else
        json_put_text(&(struct json_writer){.out = line}, NULL, path);
}

static void tell_how_to_include(const struct run *run, const struct grant *grant,
                                const struct withheld_files *files)
{
    AUTO_BUFFER struct buffer line = {0};
    bool is_systems = run->policy.has_system_policy;

    LIST_EACH (path, &grant->include)
        append_item(&line, *path);
    size_t included = line.size;
    LIST_EACH (file, &files->named)
        if (is_printable(file->path))
            append_item(&line, file->path);
    if (line.size == included)
        return;
    message_detail("to let the guest read them, write in the spec, under grants.%s:", grant->name);
    message_detail("  include: [%s]", buffer_text(&line));
    message_detail("or amend this one image:");
    LIST_EACH (file, &files->named) {
        AUTO_ARENA struct arena arena = {0};

        buffer_clear(&line);
        text_append_word(&line,
                         arena_printf(&arena, "%s%s", *file->path == '-' ? "./" : "", file->path));
        if (is_printable(file->path))
            message_detail("  %s amend %s %s include %s",
                           is_systems ? "sudo hutch trust --system" : "hutch trust",
                           digest_text(&run->verified.image.digest).s, grant->name, line.data);
    }
}

static void put_files(struct json_writer *json, const struct grant *grant,
                      const struct withheld_files *files)
{
    LIST_EACH (file, &files->named) {
        json_begin_object(json, NULL);
        json_put_text(json, "grant", grant->name);
        json_put_text(json, "path", file->path);
        json_put_text(json, "what", file->what);
        json_end_object(json);
    }
}

void input_report_put(struct json_writer *json, const struct run *run)
{
    uint64_t count = 0;

    json_begin_object(json, "inputs");
    json_begin_array(json, "withheld");
    for (size_t i = 0; i < run->data.inputs.count; i++) {
        const struct input_findings *found = &run->data.inputs.items[i].found;
        const struct grant *grant = run->permit.bindings.items[i].grant;

        put_files(json, grant, &found->own);
        put_files(json, grant, &found->credentials);
        put_files(json, grant, &found->keys);
        count += found->own.count + found->credentials.count + found->keys.count;
    }
    json_end_array(json);
    json_put_number(json, "withheld_count", count);
    json_end_object(json);
}

static bool record(struct run *run, const struct grant *grant, const struct input_findings *found,
                   struct error *err)
{
    if (found->own.count + found->credentials.count == 0)
        return true;

    struct json_writer *json = audit_begin(&run->audit, "withheld");
    json_put_text(json, "grant", grant->name);
    json_put_number(json, "credentials", found->credentials.count);
    json_put_number(json, "own_folders", found->own.count);
    return audit_commit(&run->audit, err);
}

static bool refuse_keys(const struct run *run, const struct grant *grant, const struct input *input,
                        struct error *err)
{
    const struct withheld_files *keys = &input->found.keys;

    if (keys->count == 0)
        return true;
    message_note("the %s %s holds private keys:", grant_kind_name(grant->kind), grant->name);
    input_name_withheld(input, keys);
    tell_how_to_include(run, grant, keys);
    error_set(err, ERROR_INVALID, "binding %s: there is a private key in %s, at %s", grant->name,
              text_printable(input->path).s, text_printable(keys->named.items[0].path).s);
    return error_help(err, "move it out of that folder, or name it in the grant's `include`");
}

bool input_report_give(struct run *run, struct error *err)
{
    for (size_t i = 0; i < run->data.inputs.count; i++)
        if (!refuse_keys(run, run->permit.bindings.items[i].grant, &run->data.inputs.items[i], err))
            return false;
    for (size_t i = 0; i < run->data.inputs.count; i++) {
        const struct input *input = &run->data.inputs.items[i];
        const struct grant *grant = run->permit.bindings.items[i].grant;

        if (!record(run, grant, &input->found, err))
            return false;
        if (input->found.own.count + input->found.credentials.count > 0)
            message_note("these are left out of the %s %s:", grant_kind_name(grant->kind),
                         grant->name);
        input_name_withheld(input, &input->found.own);
        input_name_withheld(input, &input->found.credentials);
        tell_how_to_include(run, grant, &input->found.credentials);
    }
    return true;
}
