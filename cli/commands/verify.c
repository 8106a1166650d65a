/* hutch verify: checks every byte and signature, and on request rebuilds and co-signs. */
#include <stdio.h>

#include "base/command.h"
#include "base/text.h"
#include "builder/inputs/variables.h"
#include "builder/machine/settings.h"
#include "builder/report/mismatch.h"
#include "builder/report/signers.h"
#include "builder/ship/operand.h"
#include "verify/signer.h"

/* What has been established so far. */
struct verify_findings {
    struct image_operand operand;
    struct policy policy;
    const char *rule; /* the rule of trust that was met; NULL if that was not asked */
    bool has_checkout, matches_checkout, has_rebuilt;
    struct rebuild_result rebuild;
    struct changes changes;
    const char *signed_by; /* a key's id */
};

static bool check_usage(const struct invocation *call, struct error *err)
{
    static const char *const needs[][2] = {{"sources", "rebuild"},   {"kit", "rebuild"},
                                           {"sign", "rebuild"},      {"sign-with", "sign"},
                                           {"expand", "rebuild"},    {"steps", "rebuild"},
                                           {"step-limit", "rebuild"}};

    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (option_given(call, needs[i][0]) && !option_given(call, needs[i][1]))
            return error_set(err, ERROR_USAGE, "--%s needs --%s", needs[i][0], needs[i][1]);
    return variables_check_option(call, err);
}

/* --key and --require replace the policy's keys and rule. What it revokes stays revoked. */
static bool choose_policy(const struct invocation *call, struct policy *policy, struct error *err)
{
    struct strings keys = option_values(call, "key");
    const char *require = option_value(call, "require");

    if (!policy_load(call->arena, policy, err))
        return false;
    if (keys.count || require) {
        policy->uses_default_rule = false;
        policy->require = 1;
    }
    if (keys.count)
        policy->keys = policy->own_keys = (struct public_keys){0};
    LIST_EACH (named, &keys)
        if (!key_load(*named, list_push(call->arena, &policy->keys), err))
            return false;
    if (require && (!text_to_number(require, &policy->require) || policy->require == 0))
        return error_set(err, ERROR_USAGE, "--require takes a number from 1 up");
    return true;
}

static bool check_bytes_and_trust(const struct invocation *call, struct verify_findings *found,
                                  struct error *err)
{
    const struct image *image = &found->operand.image;
    bool asks_for_keys = option_given(call, "key") || option_given(call, "require");
    bool rebuilds = option_given(call, "rebuild");
    const char *rule = NULL;

    if (!image_check_blobs(image, err) || (!rebuilds && !trust_check_mismatch(&image->digest, err)))
        return false;
    if ((asks_for_keys || !rebuilds) &&
        !trust_decide(call->arena, &found->policy, &image->digest, &image->signatures, &rule, err))
        return option_given(call, "key") ? error_help(err, "only the keys given with --key count")
                                         : false;
    found->rule = rule;
    return true;
}

static bool rebuild_and_sign(const struct invocation *call, struct verify_findings *found,
                             struct error *err)
{
    AUTO_WIPE struct secret_key key;
    const struct image *image = &found->operand.image;
    const char *secret = option_value(call, "sign-with");
    struct rebuild_request request = {
        .checkout = option_value(call, "spec"),
        .sources = option_value(call, "sources"),
        .kit = option_value(call, "kit"),
        .variables = option_values(call, "expand"),
        .is_for_signing = option_given(call, "sign"),
    };

    if (request.is_for_signing &&
        (!signer_check_not_revoked(&image->digest, err) || !signer_check_source(secret, err)))
        return false;
    if (!step_settings_read(call, STEPS_IN_MACHINE, &request.steps, err) ||
        !rebuild_image(call->arena, image, &request, &found->rebuild, err))
        return false;
    found->has_rebuilt = true;
    if (!found->rebuild.matches)
        return mismatch_explain(call->arena, image, &found->rebuild, &found->changes, err);
    if (!request.is_for_signing)
        return true;
    if (!signer_load(secret, &key, err) || !operand_sign(&found->operand, &key, CLAIM_REBUILT, err))
        return false;
    found->signed_by = arena_text(call->arena, key_id_text(&key.public).s);
    return true;
}

static bool examine(const struct invocation *call, struct verify_findings *found, struct error *err)
{
    const char *path = call->operands.items[0];
    const char *checkout = option_value(call, "spec");

    if (!operand_open(call->arena, path, &found->operand, err))
        return false;
    if (!check_bytes_and_trust(call, found, err))
        return error_wrap(err, "%s", text_printable(path).s);
    if (option_given(call, "rebuild")
            ? !rebuild_and_sign(call, found, err)
            : checkout &&
                  !rebuild_check_checkout(call->arena, &found->operand.image, checkout, err))
        return false;
    found->matches_checkout = checkout;
    return true;
}

/* What a match with a checkout leaves open, or NULL. */
static const char *what_is_unchecked(const struct verify_findings *found)
{
    if (!found->matches_checkout || found->has_rebuilt)
        return NULL;
    return "the kernel, the root's other files, and any command, env or workdir from a base: only "
           "--rebuild shows that they follow from the checkout";
}

static void print_text(struct arena *arena, const struct verify_findings *found)
{
    const struct image *image = &found->operand.image;

    printf("verified   %s\n", digest_text(&image->digest).s);
    printf("image      %s: every blob is as its manifest says\n", image->plan.name);
    LIST_EACH (signature, &image->signatures)
        printf("signature  %s\n",
               text_printable(signers_describe(arena, &found->policy, signature)).s);
    printf("trust      %s%s\n", found->rule ? "it has the signature of " : "not judged",
           found->rule ? found->rule : "");
    if (found->matches_checkout)
        puts("checkout   the same spec, lock, plan and local files, in the source and in the root");
    if (what_is_unchecked(found))
        printf("unchecked  %s\n", what_is_unchecked(found));
    if (found->has_rebuilt)
        puts("rebuild    matches, bit for bit");
    if (found->signed_by)
        printf("signed     %s says rebuilt\n", found->signed_by);
}

static void print_json(const struct verify_findings *found, const char *refusal)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer json = {.out = &out, .indent_levels = 2};
    const struct image *image = &found->operand.image;

    json_begin_object(&json, NULL);
    json_put_bool(&json, "verified", !refusal);
    json_put_text(&json, "reason", refusal);
    json_put_text(&json, "digest", image->layout.path ? digest_text(&image->digest).s : NULL);
    json_put_text(&json, "rule", found->rule);
    signers_write_json(&found->policy, &image->signatures, &json);
    if (found->has_checkout)
        json_put_bool(&json, "matches_checkout", found->matches_checkout);
    else
        json_put_text(&json, "matches_checkout", NULL);
    json_put_text(&json, "unchecked", what_is_unchecked(found));
    if (found->has_rebuilt) {
        json_begin_object(&json, "rebuild");
        json_put_bool(&json, "matches", found->rebuild.matches);
        json_put_number(&json, "steps_reused", found->rebuild.steps_reused);
        json_put_text(&json, "signed_by", found->signed_by);
        changes_write_json(&found->changes, &json, "changes");
        json_end_object(&json);
    }
    json_end_object(&json);
    fputs(buffer_text(&out), stdout);
}

static bool run(struct invocation *call, struct error *err)
{
    struct verify_findings found = {.has_checkout = option_given(call, "spec")};

    if (!check_usage(call, err) || !choose_policy(call, &found.policy, err))
        return false;
    bool is_verified = examine(call, &found, err);

    if (option_wants_json(call) && (is_verified || err->kind == ERROR_UNTRUSTED))
        print_json(&found, is_verified ? NULL : err->message);
    else if (is_verified)
        print_text(call->arena, &found);
    operand_close(&found.operand);
    return is_verified;
}

const struct command command_verify = {
    .name = "verify",
    .group = GROUP_TRUST,
    .summary = "check an image's bytes and signatures, or rebuild it",
    .operands = "IMAGE",
    .description =
        "Checks every byte and signature, offline, and asks what a launch would ask: does\n"
        "the policy trust this image? With --rebuild the question is another, whoever\n"
        "signed: does the image follow from its source, bit for bit? A mismatch is\n"
        "explained, and blocks the image until a rebuild matches. The status is 0 for\n"
        "yes, 1 for no, and 2 if there is no answer.",
    .examples = "hutch verify hello.hutch\n"
                "hutch verify hello.tar.zst --key builder.pub\n"
                "hutch verify hello.tar.zst --rebuild --sources hello.sources.tar --sign",
    .options =
        (const struct command_option[]){
            {"key", "PUB", "trust these keys, in place of the policy's", .repeats = true},
            {"require", "N", .help = "demand N keys, all but one saying rebuilt"},
            {"spec", "SPEC", .help = "demand this checkout's source, plan and local files"},
            {"rebuild", .help = "rebuild the image from its source, and compare"},
            {"sources", "SOURCES",
             .help = "take every input from this bundle, or this REF's repository"},
            {"kit", "DIGEST", .help = "accept this kit, though this hutch does not ship it"},
            {"sign", .help = "on a match, sign as rebuilt; needs --spec or --sources"},
            OPTION_SIGN_WITH,
            OPTIONS_FOR_STEPS,
            OPTION_EXPAND,
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
