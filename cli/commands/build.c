/* hutch build: a spec becomes a signed image. */
#include "builder/make/build.h"
#include "builder/machine/settings.h"
#include "spec/load/load.h"

#include "base/command.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/inputs/variables.h"
#include "builder/make/donor.h"
#include "cli/answer.h"
#include "verify/signer.h"
#include "verify/trust.h"

static void report(const struct invocation *call, const char *path, const struct new_image *image,
                   const char *signed_by)
{
    const uint64_t *root = &image->blobs[BLOB_ROOT].size, *kernel = &image->blobs[BLOB_KERNEL].size;
    struct digest_text digest = digest_text(&image->digest);

    message_note("built %s (root %s, kernel %s)%s", text_printable(path).s, units_size(*root).s,
                 units_size(*kernel).s, signed_by ? "" : ", unsigned");
    answer_print(call, digest.s,
                 (struct answer_member[]){
                     {"path", .text = path},
                     {"digest", .text = digest.s},
                     {"signed_by", .text = signed_by},
                     {"root_bytes", .number = root},
                     {"kernel_bytes", .number = kernel},
                     {0},
                 });
}

/* The same images are refused as by `hutch sign`. */
static bool prepare_to_sign(const char *secret, const struct checkout *checkout,
                            const struct digest *image, struct secret_key *key_out,
                            struct error *err)
{
    return signer_check_not_revoked(image, err) && trust_check_mismatch(image, err) &&
           signer_load(secret, key_out, err) && checkout_check_key(checkout, key_out, err);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_WIPE struct secret_key key = {0};
    const char *secret = option_value(call, "sign-with");
    bool is_signed = !option_given(call, "unsigned");
    struct checkout_options options = {
        .output = option_value(call, "output"),
        .sources = option_value(call, "sources"),
        .variables = option_values(call, "expand"),
        .is_locked = option_given(call, "locked"),
        .is_offline = option_given(call, "offline"),
    };
    AUTO_DONOR struct donor donor = DONOR_INIT;
    const char *reused = option_value(call, "reuse");
    struct checkout checkout;
    struct new_image image;
    struct spec spec;

    if (!is_signed && secret)
        return error_set(err, ERROR_USAGE, "--unsigned and --sign-with contradict each other");
    if (!is_signed && reused)
        return error_set(err, ERROR_USAGE, "--reuse needs a signature, which names the donor") ||
               error_help(err, "leave --unsigned out; a later `hutch sign` then names it too");
    if (!answer_check_output(call, err) || !variables_check_option(call, err) ||
        !step_settings_read(call, STEPS_IN_MACHINE_IF_KVM, &options.steps, err) ||
        !spec_load(call->arena, operand_or(call, 0, "."), &spec, err))
        return false;
    if (!options.output)
        options.output = build_default_output(call->arena, &spec);

    if (!image_check_replaceable(options.output, err) || !signer_check_source(secret, err) ||
        !checkout_open(call->arena, &spec, &options, &checkout, err) ||
        (reused && !donor_offer(&checkout.build, reused, &donor, err)) ||
        !build_image(&checkout.build, checkout.local, option_given(call, "check"), &image, err) ||
        (is_signed && !prepare_to_sign(secret, &checkout, &image.digest, &key, err)) ||
        !image_write(&image, options.output, is_signed ? &key : NULL, err))
        return false;

    report(call, options.output, &image, is_signed ? key_id_text(&key.public).s : NULL);
    return true;
}

static const struct command_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "IMAGE",
     .help = "the image's folder (default: NAME.hutch beside the spec)"},
    {.name = "locked", .help = "fail if the lock is absent or does not fit the spec"},
    {.name = "offline", .help = "download nothing, except from --sources"},
    {"sources", "SOURCES", .help = "take inputs first from this bundle, or this REF's repository"},
    {.name = "check", .help = "run each build step twice, and fail if the results differ"},
    {.name = "reuse",
     .value = "IMAGE",
     .help = "take the kernel from this trusted image, here or in a registry"},
    OPTIONS_FOR_STEPS,
    OPTION_EXPAND,
    OPTION_SIGN_WITH,
    {.name = "unsigned", .help = "leave signing to `hutch sign`, on another machine"},
    OPTION_FORMAT_JSON,
    {0},
};

const struct command command_build = {
    .name = "build",
    .group = GROUP_BUILD,
    .summary = "compile a spec into a signed image",
    .operands = "[SPEC]",
    .description =
        "Builds the image that SPEC describes, signs it, and prints its digest. SPEC is a\n"
        "file or its folder (default: .). The lock beside it is written if there is none,\n"
        "and your own key is made if you have none. The first build compiles a kernel,\n"
        "which takes minutes; later builds reuse it.",
    .examples = "hutch build\n"
                "hutch build --reuse registry.example.org/team/agent:1.4\n"
                "hutch build agent/ -o agent.hutch --locked --sign-with env:SIGNING_KEY",
    .options = options,
    .max_operands = 1,
    .run = run,
};
