/* An image with GNU tar and one volume, booted where the microVMs of steps are. */
#include "builder/porter/porter.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/make/build.h"
#include "spec/load/load.h"
#include "verify/signer.h"

#define KEPT_PORTERS CACHE_OF_BUILDS "/porter"

/* The disk's own size bounds the job, and the system's policy still binds it. */
static const char spec_text[] = "hutch: 1\n"
                                "name: porter\n"
                                "packages: [tar]\n"
                                "command: [/usr/bin/tar, --directory=/volume, --file=-]\n"
                                "arguments: true\n"
                                "limits: {memory: 256MiB, time: none, output: 1TiB, io: 1TiB/s}\n"
                                "grants: {disk: {volume: /volume, size: 1TiB}}\n";

#define PACK \
    "--create --format=posix --pax-option=delete=atime,delete=ctime --sort=name " \
    "--sparse --numeric-owner ."
#define UNPACK \
    "--extract --same-permissions --block-number " \
    "--warning=no-timestamp --warning=no-unknown-keyword"

/* Tar does not mind a cut between two files. With --block-number it says this of a proper end. */
#define END_MARK "** Block of NULs **"

static bool build(struct arena *arena, struct porter *porter, struct error *err)
{
    AUTO_WIPE struct secret_key key = {0};
    struct checkout checkout;
    struct new_image image;
    struct spec spec;
    struct kit kit;
    const char *folder = NULL;

    if (!kit_current(arena, &kit, err) ||
        !home_folder(arena, HOME_CACHE, path_join(arena, KEPT_PORTERS, digest_hex(&kit.digest).s),
                     &folder, err))
        return false;
    porter->image = path_join(arena, folder, "porter.hutch");
    return file_write(path_join(arena, folder, "hutch.yaml"), bytes_of_text(spec_text), 0600,
                      DRAFT_REPLACE, err) &&
           spec_load(arena, folder, &spec, err) &&
           checkout_build_own(arena, &spec, &checkout, &image, err) &&
           signer_load(porter->site.key, &key, err) &&
           image_write(&image, porter->image, &key, err);
}

bool porter_open(struct arena *arena, const char *monitor_flag, bool emulates,
                 struct porter *porter_out, struct error *err)
{
    struct policy policy;

    *porter_out = (struct porter){.emulates = emulates};
    return policy_load(arena, &policy, err) &&
           monitor_choose(
               &(struct monitor_wishes){policy.monitor, monitor_flag, .emulate = emulates},
               &porter_out->monitor, err) &&
           machine_site_open(arena, &policy, &porter_out->site, err) &&
           (build(arena, porter_out, err) || error_wrap(err, "building the guest that copies"));
}

/* WORDS are split at their spaces. IMAGE, whose path may have some, follows the first. */
static bool launch(const struct porter *porter, const char *words, const char *image,
                   const int *fds, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings split = strings_split(&arena, words, " ");
    struct strings arguments = {0};
    int status = 0;
    pid_t pid = -1;

    *list_push(&arena, &arguments) = porter->site.launcher;
    LIST_EACH (word, &split) {
        *list_push(&arena, &arguments) = *word;
        if (image && word == split.items)
            *list_push(&arena, &arguments) = image;
    }
    *list_push(&arena, &arguments) = NULL;

    const struct process_plan plan = {arguments.items, porter->site.environment, fds, 3};
    return process_start(&plan, &pid, err) && process_wait(pid, &status, err) &&
           (status == 0 ||
            error_set(err, ERROR_FAILED, "the guest that copies ended with status %d", status));
}

/* The site knows DISK by a link to this process's descriptor, so a kill leaves no data there. */
static bool lend(const struct porter *porter, int disk, const char *words, const int *fds,
                 struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = arena_printf(&arena, "lent-%d", getpid());
    const char *link = arena_printf(&arena, "%s/%s.v1.disk", porter->site.volumes, name);
    const char *owner = arena_printf(&arena, "%s/%s.owner.json", porter->site.volumes, name);

    if (!folder_make(porter->site.volumes, 0700, err))
        return false;
    unlink(link);
    if (symlink(arena_printf(&arena, "/proc/%d/fd/%d", getpid(), disk), link) < 0)
        return error_system(err, "can't write %s", text_printable(link).s);

    const char *run = arena_printf(&arena, "run --cold --bind=disk=%s --monitor=%s %s -- %s", name,
                                   porter->monitor, porter->emulates ? "--emulate" : "", words);
    bool has_copied = launch(porter, arena_printf(&arena, "volume share %s", name), NULL,
                             (int[]){-1, -1, STDERR_FILENO}, err) &&
                      launch(porter, run, porter->image, fds, err);
    unlink(owner);
    unlink(link);
    return has_copied;
}

bool porter_pack(const struct porter *porter, int disk, int tar_out, struct error *err)
{
    return lend(porter, disk, PACK, (int[]){-1, tar_out, STDERR_FILENO}, err);
}

bool porter_unpack(const struct porter *porter, int tar, int disk, struct error *err)
{
    AUTO_CLOSE int output = memfd_create("stdout", MFD_CLOEXEC);
    char said[256] = "";

    if (output < 0)
        return error_system(err, "can't start the guest that copies");
    return lend(porter, disk, UNPACK, (int[]){tar, output, STDERR_FILENO}, err) &&
           ((pread(output, said, sizeof said - 1, 0) > 0 && strstr(said, END_MARK)) ||
            error_set(err, ERROR_INVALID, "the archive is cut short"));
}
