/* hutch trust: edits and shows the policy. */
#include <inttypes.h>
#include <stdio.h>

#include "base/command.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "verify/policy_edit.h"
#include "verify/policy_show.h"
#include "verify/trust.h"

/* Turns an operand into an edit. IN_FORCE is the policy before it. */
typedef bool decider(struct arena *arena, const char *operand, const struct policy *in_force,
                     struct policy_edit *edit, struct error *err);

static bool decide_add(struct arena *arena, const char *operand, const struct policy *in_force,
                       struct policy_edit *edit, struct error *err)
{
    struct public_key key;

    if (!key_load(operand, &key, err))
        return false;
    if (trust_is_revoked(in_force, &key))
        return error_set(err, ERROR_INVALID, "the key %s is %s, and is never trusted for images",
                         key_id_text(&key).s,
                         keys_contain(&in_force->host_keys, &key) ? "a host key" : "revoked");
    *edit = (struct policy_edit){"keys", .add = arena_text(arena, key_text(&key).s)};
    return true;
}

static bool decide_remove(struct arena *arena, const char *operand, const struct policy *in_force,
                          struct policy_edit *edit, struct error *err)
{
    struct public_key named = {0};

    *edit = (struct policy_edit){0};
    LIST_EACH (range, &in_force->private_ranges)
        if (text_equal(range->text, operand))
            *edit = (struct policy_edit){"private", .remove = operand};
    LIST_EACH (amendment, &in_force->amendments)
        if (text_equal(digest_text(&amendment->image).s, operand))
            *edit =
                (struct policy_edit){"amendments", .remove = operand, .removes_by_prefix = true};
    bool is_key = !edit->member && key_load(operand, &named, err);
    LIST_EACH (key, &in_force->keys)
        if (is_key ? key_equal(key, &named) : text_equal(key_id_text(key).s, operand))
            *edit = (struct policy_edit){"keys", .remove = arena_text(arena, key_text(key).s)};
    return edit->member ||
           error_set(err, ERROR_MISSING, "that is no key, range or amended image in the policy");
}

static bool decide_revoke(struct arena *arena, const char *operand, const struct policy *in_force,
                          struct policy_edit *edit, struct error *err)
{
    struct public_key key;

    (void)in_force;
    *edit = (struct policy_edit){"revoked", .add = operand};
    if (text_starts_with(operand, "sha256:"))
        return true;
    if (!key_load(operand, &key, err))
        return false;
    edit->add = arena_text(arena, key_text(&key).s);
    return true;
}

static bool decide_require(struct arena *arena, const char *operand, const struct policy *in_force,
                           struct policy_edit *edit, struct error *err)
{
    uint64_t count = 0;

    (void)in_force;
    *edit = (struct policy_edit){.member = "require"};
    if (text_to_number(operand, &count))
        edit->value = arena_printf(arena, "%" PRIu64, count);
    return edit->value || text_equal(operand, "default") ||
           error_set(err, ERROR_USAGE, "`trust require` takes a number, or default");
}

static bool decide_private(struct arena *arena, const char *operand, const struct policy *in_force,
                           struct policy_edit *edit, struct error *err)
{
    (void)in_force;
    *edit = (struct policy_edit){"private", .add = operand};
    return address_range_parse(operand, arena_new(arena, struct address_range), err);
}

static bool decide_amend(struct arena *arena, const char *operand, const struct policy *in_force,
                         struct policy_edit *edit, struct error *err)
{
    (void)in_force;
    *edit = (struct policy_edit){"amendments", .add = operand};
    return amendment_parse(arena, operand, arena_new(arena, struct amendment), err);
}

static bool decide_monitor(struct arena *arena, const char *operand, const struct policy *in_force,
                           struct policy_edit *edit, struct error *err)
{
    (void)in_force;
    *edit = (struct policy_edit){.member = "monitor"};
    if (text_equal(operand, "default"))
        return true;
    edit->value = arena_printf(arena, "\"%s\"", operand);
    return monitor_check_name(operand, err);
}

static const struct action {
    const char *name;
    decider *decide;
    bool is_systems_alone; /* where there is a system policy */
    size_t operands_max;
} actions[] = {
    {"add", decide_add, true, 1},         {"remove", decide_remove, true, 1},
    {"revoke", decide_revoke, false, 1},  {"require", decide_require, false, 1},
    {"private", decide_private, true, 1}, {"amend", decide_amend, true, 4},
    {"monitor", decide_monitor, true, 1},
};

static bool forget_users_policy(struct arena *arena, struct policy *policy, struct error *err)
{
    struct public_keys host_keys = policy->host_keys;
    struct bytes text;

    if (!policy_read(arena, POLICY_SYSTEM_PATH, &text, err) ||
        !policy_parse(arena, text, policy, err))
        return false;
    policy->host_keys = host_keys;
    return true;
}

static bool carry_out(struct invocation *call, const struct action *action, struct policy *in_force,
                      struct error *err)
{
    const char *path = POLICY_SYSTEM_PATH;
    bool is_system = option_given(call, "system");
    struct strings words = {call->operands.items + 1, .count = call->operands.count - 1};
    struct policy_edit edit;

    if (in_force->has_system_policy && action->is_systems_alone && !is_system) {
        error_set(err, ERROR_FAILED, "%s decides that, and yours can only narrow it", path);
        return error_help(err, "root can pass --system; `trust revoke` distrusts a key for you");
    }
    if (is_system && !forget_users_policy(call->arena, in_force, err))
        return false;
    if (!action->decide(call->arena, strings_join(call->arena, &words, " "), in_force, &edit,
                        err) ||
        !(is_system || home_path(call->arena, HOME_CONFIG, "policy.json", &path, err)) ||
        !policy_edit(path, &edit, err))
        return false;
    if (!policy_load(call->arena, in_force, err) || !trust_check_attainable(in_force, err)) {
        message_warning("%s", err->message);
        message_detail("%s", err->help);
    }
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    const char *name = call->operands.items[0];
    struct policy in_force;

    if (!policy_load(call->arena, &in_force, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (text_equal(actions[i].name, name) && call->operands.count > 1 &&
            call->operands.count - 1 <= actions[i].operands_max)
            return carry_out(call, &actions[i], &in_force, err);
    if (!text_equal(name, "list") || call->operands.count > 1)
        return error_set(err, ERROR_USAGE, "trust needs %s", call->command->operands);
    if (!policy_show(&in_force, option_wants_json(call), &out, err))
        return false;
    fputs(buffer_text(&out), stdout);
    return true;
}

const struct command launch_command_trust = {
    .name = "trust",
    .group = GROUP_TRUST,
    .summary = "edit or show the policy: whose images may boot",
    .operands = "add PUB | remove PUB | revoke PUB|DIGEST | require N | private CIDR | amend "
                "DIGEST GRANT WORD... | monitor NAME | list",
    .description =
        "By default an image boots if your own key signed it, or two trusted keys did.\n"
        "`require N` demands N trusted keys of every image instead, and `require default`\n"
        "undoes that. At most one of the keys may say `built`; the others must have\n"
        "rebuilt the image. `private` lets granted names resolve to addresses in a range.\n"
        "`amend` adds `passthrough`, or `include PATH`, to one grant of one image.\n"
        "`monitor` chooses `qemu` or `builtin` for every guest, and `default` undoes that.\n"
        "`remove` also takes a key's id, a range, or an amended image's digest.\n"
        "`list` shows the policy in force.",
    .examples = "hutch trust add builder.pub\n"
                "hutch trust require 2\n"
                "sudo hutch trust --system add auditor.pub",
    .options =
        (const struct command_option[]){
            {.name = "system", .help = "edit " POLICY_SYSTEM_PATH ", which binds every user"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 5,
    .run = run,
};
