/* hutch inspect: what an image may reach, what it holds, and who vouches for it. */
#include <stdio.h>
#include <unistd.h>

#include "base/command.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/report/inspection.h"
#include "builder/report/sbom.h"
#include "builder/ship/operand.h"

static bool print_inventory(struct arena *arena, const struct image *image, struct error *err)
{
    struct bytes text;

    if (!layout_read_blob(arena, &image->layout, &image->layout.blobs[BLOB_INVENTORY], &text, err))
        return false;
    fwrite(text.data, 1, text.size, stdout);
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    AUTO_CONTENTS struct contents contents = CONTENTS_INIT;
    AUTO_BUFFER struct buffer out = {0};
    const char *format = option_value(call, "format");
    const char *distro = option_value(call, "distro");
    struct image_inspection inspection;
    struct inventory sbom;

    if (distro && !text_equal(format, "sbom"))
        return error_set(err, ERROR_USAGE, "--distro is only for --format sbom");
    if (!operand_open(call->arena, call->operands.items[0], &operand, err) ||
        !contents_read(call->arena, &operand.image, &contents, err) ||
        !inspection_make(call->arena, &contents, &inspection, err))
        return false;
    if (inspection.discrepancies.count > 0) {
        message_warning("the inventory does not describe this image: %s",
                        text_printable(inspection.discrepancies.items[0]).s);
        call->status = STATUS_NO;
    }
    if (text_equal(format, "cyclonedx")) {
        sbom_warn_of_stored(call->arena, &contents.inventory);
        return print_inventory(call->arena, &operand.image, err);
    }
    if (text_equal(format, "sbom"))
        return sbom_make(call->arena, &contents, distro, &sbom, err) &&
               inventory_write(&sbom, STDOUT_FILENO, err);
    if (text_equal(format, "html"))
        inspection_write_page(&inspection, &out);
    else if (option_wants_json(call))
        inspection_write_json(&inspection, &out);
    else
        inspection_write_text(&inspection, &out);
    fputs(buffer_text(&out), stdout);
    return true;
}

const struct command command_inspect = {
    .name = "inspect",
    .group = GROUP_BUILD,
    .summary = "show what an image may reach, what it holds and who vouches for it",
    .operands = "IMAGE",
    .description =
        "Checks every byte, and runs nothing. The image need not be trusted. `text` is one\n"
        "screen; `json` has every file; `cyclonedx` is the signed inventory as it is\n"
        "stored; `sbom` is what the image ships, in CycloneDX for scanners; `html` is one\n"
        "page that works offline. The status is 1 if the inventory does not describe the\n"
        "real root.",
    .examples = "hutch inspect hello.hutch\n"
                "hutch inspect hello.hutch --format sbom > hello.cdx.json\n"
                "hutch inspect hello.tar.zst --format html > hello.html",
    .options =
        (const struct command_option[]){
            {"format", "text|json|cyclonedx|sbom|html", .help = "how to print the result"},
            {"distro", "NAME", .help = "for sbom: which of two distributions, such as debian-13"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
