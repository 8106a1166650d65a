/* hutch export: writes an image, or what goes with it, in a form that travels. */
#include <sys/stat.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/ship/archive.h"
#include "builder/ship/bundle.h"
#include "builder/ship/container.h"
#include "builder/ship/operand.h"
#include "builder/ship/sources.h"
#include "builder/ship/urunc.h"
#include "cli/answer.h"

static bool export_sources(const struct image *image, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return sources_export(&arena, image, path, err);
}

static bool has_signature(const struct image *image, const struct signature *wanted)
{
    LIST_EACH (signature, &image->signatures)
        if (!signature->fault && key_equal(&signature->key, &wanted->key) &&
            signature->statement.claim == wanted->statement.claim)
            return true;
    return false;
}

/* An archive may have come back from an auditor, with the only copy of that signature. */
static bool check_no_signature_is_lost(const struct image *image, const char *path,
                                       struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_OPERAND struct image_operand old = {0};

    if (!file_exists(path) || folder_exists(path))
        return true;
    if (!operand_open(&arena, path, &old, err))
        return err->kind == ERROR_INVALID || err->kind == ERROR_UNTRUSTED;
    LIST_EACH (signature, &old.image.signatures)
        if (digest_equal(&old.image.digest, &image->digest) && !signature->fault &&
            !has_signature(image, signature))
            return error_set(
                       err, ERROR_FAILED,
                       "%s holds this image with a signature by the key %s, which would be lost",
                       text_printable(path).s, key_id_text(&signature->key).s) ||
                   error_help(err, "write elsewhere, or remove that file");
    return true;
}

static bool export_archive(const struct image *image, const char *path, struct error *err)
{
    return check_no_signature_is_lost(image, path, err) && archive_export(image, path, err);
}

static const struct form {
    const char *name;
    bool (*export)(const struct image *image, const char *path, struct error *err);
} forms[] = {
    {"archive", export_archive},     {"sources", export_sources}, {"bundle", bundle_export},
    {"container", container_export}, {"urunc", urunc_export},
};

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_OPERAND struct image_operand operand = {0};
    const char *path = option_value(call, "output");
    const struct form *form = forms;

    while (form < forms + COUNT_OF(forms) && !text_equal(option_value(call, "as"), form->name))
        form++;
    if (!path || form == forms + COUNT_OF(forms))
        return error_set(err, ERROR_USAGE, "export needs --as and -o");
    if (is_same_file(path, call->operands.items[0]))
        return error_set(err, ERROR_USAGE, "-o names the image itself");
    if (!answer_check_output(call, err) ||
        !operand_open(call->arena, call->operands.items[0], &operand, err) ||
        !form->export(&operand.image, path, err))
        return false;

    struct digest_text digest = digest_text(&operand.image.digest);
    answer_print(call, NULL,
                 (struct answer_member[]){
                     {"path", .text = path},
                     {"digest", .text = digest.s},
                     {"as", .text = form->name},
                     {0},
                 });
    return true;
}

const struct command command_export = {
    .name = "export",
    .group = GROUP_SHIP,
    .summary = "write an image, its inputs or its signatures for use elsewhere",
    .operands = "IMAGE",
    .description =
        "archive    one .tar.zst with the image and its signatures, which serves as IMAGE\n"
        "sources    one tar with every input and Debian's signed indexes, from which\n"
        "           `hutch verify --rebuild --sources` rebuilds with no network\n"
        "bundle     a folder with the manifest and signatures, for cosign and minisign\n"
        "container  a container image (an OCI archive) that engines run through hutch-oci\n"
        "urunc      a container image that urunc boots, without hutch's launcher",
    .examples = "hutch export hello.hutch --as archive -o hello.tar.zst\n"
                "hutch export hello.hutch --as sources -o hello.sources.tar",
    .options =
        (const struct command_option[]){
            {.name = "as",
             .value = "archive|sources|bundle|container|urunc",
             .help = "what to write"},
            {.name = "output", .letter = 'o', .value = "PATH", .help = "where to write it"},
            OPTION_FORMAT_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
