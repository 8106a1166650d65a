/* hutch sign: adds a `built` statement to an image. */
#include "base/command.h"
#include "base/message.h"
#include "builder/ship/operand.h"
#include "cli/answer.h"
#include "verify/signer.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    AUTO_WIPE struct secret_key key;
    const struct image *image = &operand.image;

    if (!operand_open(call->arena, call->operands.items[0], &operand, err) ||
        !image_check_blobs(image, err) || !trust_check_mismatch(&image->digest, err) ||
        !signer_check_not_revoked(&image->digest, err) ||
        !signer_load(option_value(call, "sign-with"), &key, err) ||
        !operand_sign(&operand, &key, CLAIM_BUILT, err))
        return false;

    struct digest_text digest = digest_text(&image->digest);
    struct key_text id = key_id_text(&key.public);
    message_note("the key %s says built", id.s);
    answer_print(call, digest.s,
                 (struct answer_member[]){
                     {"path", .text = operand.path},
                     {"digest", .text = digest.s},
                     {"signed_by", .text = id.s},
                     {0},
                 });
    return true;
}

const struct command command_sign = {
    .name = "sign",
    .group = GROUP_TRUST,
    .summary = "sign an image as its builder",
    .operands = "IMAGE",
    .description =
        "Checks every byte, adds a statement that says `built`, and prints the digest.\n"
        "This is for keys that are kept away from the machine that builds. The digest\n"
        "stays the same, and so do other signatures. To vouch for someone else's image,\n"
        "use `hutch verify --rebuild --sign`.",
    .examples = "hutch sign hello.hutch --sign-with release.key\n"
                "hutch sign hello.tar.zst --sign-with env:RELEASE_KEY",
    .options = (const struct command_option[]){OPTION_SIGN_WITH, OPTION_FORMAT_JSON, {0}},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
