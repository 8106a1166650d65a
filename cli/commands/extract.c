/* hutch extract: an image's spec, lock and files, for reading. */
#include <inttypes.h>

#include "base/command.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/report/extraction.h"
#include "builder/ship/operand.h"
#include "cli/answer.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    const char *folder = call->operands.items[1];
    struct strings paths = {call->operands.items + 2, .count = call->operands.count - 2};
    uint64_t count = 0;

    if (!operand_open(call->arena, call->operands.items[0], &operand, err) ||
        !extraction_write(call->arena, &operand.image, &paths, folder, &count, err))
        return false;

    struct digest_text digest = digest_text(&operand.image.digest);
    message_note("wrote %" PRIu64 " files in %s", count, text_printable(folder).s);
    answer_print(call, NULL,
                 (struct answer_member[]){
                     {"path", .text = folder},
                     {"digest", .text = digest.s},
                     {"file_count", .number = &count},
                     {0},
                 });
    return true;
}

const struct command command_extract = {
    .name = "extract",
    .group = GROUP_BUILD,
    .summary = "write an image's spec, lock and files into a folder, for reading",
    .operands = "IMAGE FOLDER [PATH]...",
    .description =
        "Checks every byte, and writes spec.json, hutch.lock and root/ into FOLDER, which\n"
        "must be new or empty. With PATHs, root/ holds only those. Local files that are\n"
        "not in the root, such as a build step's sources, go in local/. Nothing is mounted\n"
        "or run, no link leads out of FOLDER, and the image need not be trusted.",
    .examples = "hutch extract agent.tar.zst agent\n"
                "hutch extract agent.hutch agent /app /etc/passwd",
    .options = (const struct command_option[]){OPTION_FORMAT_JSON, {0}},
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
};
