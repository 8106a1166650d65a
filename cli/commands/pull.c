/* hutch pull: fetches an image and its signatures from an OCI registry. */
#include "builder/ship/pull.h"

#include <string.h>

#include "base/command.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/answer.h"

static bool run(struct invocation *call, struct error *err)
{
    const char *name = call->operands.items[0];
    const char *path = option_value(call, "output");
    struct registry registry;
    struct image image;

    if (!answer_check_output(call, err) || !registry_open(call->arena, name, &registry, err))
        return false;
    if (!path)
        path = arena_printf(call->arena, "%s.hutch", basename(registry.reference.repository));
    if (!pull_image(&registry, path, &image, err))
        return error_wrap(err, "pulling %s", text_printable(name).s);
    message_note("pulled %s; signatures: %zu", text_printable(path).s, image.signatures.count);

    struct digest_text digest = digest_text(&image.digest);
    answer_print(call, digest.s,
                 (struct answer_member[]){
                     {"path", .text = path},
                     {"digest", .text = digest.s},
                     {"signature_count", .number = &(uint64_t){image.signatures.count}},
                     {0},
                 });
    return true;
}

const struct command command_pull = {
    .name = "pull",
    .group = GROUP_SHIP,
    .summary = "fetch an image and its signatures from a registry",
    .operands = "REF",
    .description =
        "Fetches the image, checks every digest, and prints the image's own. REF is\n"
        "HOST/REPOSITORY:TAG or HOST/REPOSITORY@DIGEST. Whether to trust the image is\n"
        "for `hutch verify` and `hutch run` to say. Logins come from Docker's config.json.",
    .examples = "hutch pull registry.example.org/team/agent:1.4 -o agent.hutch",
    .options =
        (const struct command_option[]){
            {.name = "output",
             .letter = 'o',
             .value = "IMAGE",
             .help = "the image's folder (default: the repository's name, and .hutch)"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
