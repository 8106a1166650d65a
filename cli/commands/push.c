/* hutch push: sends an image and its signatures to an OCI registry. */
#include "builder/ship/push.h"

#include <inttypes.h>

#include "base/command.h"
#include "base/message.h"
#include "builder/ship/operand.h"
#include "cli/answer.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    struct push_report report;
    struct registry registry;

    if (!operand_open(call->arena, call->operands.items[0], &operand, err) ||
        !registry_open(call->arena, call->operands.items[1], &registry, err) ||
        !push_image(&registry, &operand.image, option_given(call, "sources"), &report, err))
        return false;

    struct digest_text digest = digest_text(&operand.image.digest);
    const char *pinned = arena_printf(call->arena, "%s/%s@%s", registry.reference.host,
                                      registry.reference.repository, digest.s);
    message_note("uploaded %s; new signatures: %" PRIu64, units_size(report.bytes).s,
                 report.signatures);
    answer_print(call, pinned,
                 (struct answer_member[]){
                     {"reference", .text = pinned},
                     {"digest", .text = digest.s},
                     {"blobs_uploaded", .number = &report.blobs},
                     {"bytes_uploaded", .number = &report.bytes},
                     {"signatures_added", .number = &report.signatures},
                     {"source_files", .number = &report.sources},
                     {0},
                 });
    return true;
}

const struct command command_push = {
    .name = "push",
    .group = GROUP_SHIP,
    .summary = "send an image and its signatures to a registry",
    .operands = "IMAGE REF",
    .description =
        "Uploads what the registry lacks, and prints a reference that pins the digest.\n"
        "REF is HOST/REPOSITORY:TAG; or HOST/REPOSITORY@DIGEST, which moves no tag, and\n"
        "is what a co-signer wants. Logins come from Docker's config.json.\n"
        "With --sources, whoever can pull the image can also fetch all that it was built\n"
        "from, and `build` and `verify --rebuild` take it from there with --sources REF.",
    .examples = "hutch push agent.hutch registry.example.org/team/agent:1.4 --sources",
    .options =
        (const struct command_option[]){
            {"sources", .help = "also store every input that the image's lock pins"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
