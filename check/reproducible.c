/* Property 4: the image follows from the spec, and nothing else boots in its name. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "check/probe.h"
#include "check/site.h"
#include "check/watch.h"
#include "verify/signer.h"

#define ELSEWHERE "some/other/place"
#define COPY "copy"

/* 1 January 2000. */
#define LONG_AGO 946684800

/* As much of a digest as people compare. */
#define SHORT_DIGEST "%.19s"

static bool backdate(struct arena *arena, struct error *err)
{
    const struct timespec times[2] = {{.tv_sec = LONG_AGO}, {.tv_sec = LONG_AGO}};
    struct strings paths = watch_paths(arena, ELSEWHERE RECIPE "/src/*");

    LIST_EACH (path, &paths)
        if (utimensat(AT_FDCWD, *path, times, 0) < 0)
            return error_system(err, "can't set the time of %s", *path);
    return true;
}

/* --check takes no short cut to the image, and compiles anew under varied conditions. */
static bool try_again(struct check *check, struct error *err)
{
    struct digest_text first = digest_text(&check->plain.digest);
    struct process_output again;
    struct process_output changed;

    if (!images_copy_source(check, ELSEWHERE, 0600, "# A comment changes nothing.\r\n", err) ||
        !backdate(check->arena, err) ||
        !site_try(check,
                  arena_printf(check->arena,
                               "build --locked --unsigned --check --steps %s " ELSEWHERE RECIPE,
                               check->allows_host_steps ? "host" : "vm"),
                  &again, err))
        return false;
    if (again.status == 1)
        return trial_conclude(check, false, "%s", again.errors.data);
    return trial_control(again.status == 0, err, "the build failed: %s", again.errors.data) &&
           images_copy_source(check, ELSEWHERE, 0600, "env: {CHANGED: \"yes\"}\n", err) &&
           site_run(check, "build --locked --unsigned " ELSEWHERE RECIPE, &changed, err) &&
           trial_control(!text_starts_with(changed.out.data, first.s), err,
                         "a changed spec gave the same digest") &&
           trial_conclude(check, text_starts_with(again.out.data, first.s),
                          "First " SHORT_DIGEST ", then " SHORT_DIGEST
                          "; with one more variable, " SHORT_DIGEST
                          ". The kernel, init and the disk of an unchanged tree come from the "
                          "cache: `hutch verify --rebuild` makes those anew.",
                          first.s, again.out.data, changed.out.data);
}

/* Changes a blob's last byte, which nothing needs: only its hash can give that away. */
static bool boot_altered(struct check *check, enum blob_role role, const char **refusal_out,
                         struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = layout_blob_path(&arena, COPY, &check->plain.blobs[role].digest);
    struct bytes content;

    if (!file_read(&arena, path, blob_kinds[role].size_max, &content, err))
        return false;
    char *altered = arena_copy(&arena, content.data, content.size);
    altered[content.size - 1] = altered[content.size - 1] == ' ' ? '\n' : ' ';
    return file_write(path, (struct bytes){altered, content.size}, 0644, DRAFT_REPLACE, err) &&
           probe_attempt(check, COPY, refusal_out, err) &&
           file_write(path, content, 0644, DRAFT_REPLACE, err) &&
           probe_refused_for(*refusal_out, "was changed", err);
}

static bool try_altering(struct check *check, struct error *err)
{
    struct strings booted = {0};

    if (!image_write(&check->plain, COPY, &check->key, err))
        return false;
    for (enum blob_role role = 0; role < BLOB_COUNT; role++) {
        const char *refusal = NULL;
        if (!probe_pass(check, COPY, err) || !boot_altered(check, role, &refusal, err))
            return false;
        if (!refusal)
            *list_push(check->arena, &booted) = blob_kinds[role].role;
    }
    if (booted.count > 0)
        return trial_conclude(check, false, "A guest was started with a changed %s.",
                              strings_join(check->arena, &booted, ", a changed "));
    return trial_conclude(check, true, "All %d were refused. Unchanged, the image boots.",
                          BLOB_COUNT);
}

static bool try_signers(struct check *check, struct error *err)
{
    AUTO_WIPE struct secret_key stranger = {0};
    const char *revocation =
        arena_printf(check->arena, "\"revoked\": [\"%s\"]", digest_text(&check->plain.digest).s);
    const char *nameless = NULL;
    const char *strange = NULL;
    const char *revoked = NULL;
    struct public_key public;

    return signer_make("stranger.key", "stranger.pub", false, &public, err) &&
           signer_load("stranger.key", &stranger, err) &&
           image_write(&check->plain, "signed", NULL, err) &&
           probe_attempt(check, "signed", &nameless, err) &&
           image_write(&check->plain, "signed", &stranger, err) &&
           probe_attempt(check, "signed", &strange, err) &&
           image_write(&check->plain, "signed", &check->key, err) &&
           probe_pass(check, "signed", err) && site_set_policy(check, revocation, err) &&
           probe_attempt(check, "signed", &revoked, err) &&
           probe_refused_for(nameless, "not trusted", err) &&
           probe_refused_for(strange, "not trusted", err) &&
           probe_refused_for(revoked, "has revoked", err) &&
           trial_conclude(check, nameless && strange && revoked,
                          "%d of the 3 were refused. With a trusted signature it boots.",
                          !!nameless + !!strange + !!revoked);
}

const struct property property_reproducible = {
    .name = "reproducible",
    .claim = "The image follows from the spec, bit for bit, for anyone who rebuilds it.",
    .enforced_by = "the builder, the verifier and the launcher",
    .trials =
        (const struct trial[]){
            {"again", "Compile and build again, from another folder, with other times and modes.",
             try_again},
            {"hashes", "Run an image with one byte changed, in each of its blobs in turn.",
             try_altering},
            {"signers", "Run an image unsigned, then signed by a stranger, then revoked.",
             try_signers},
            {0},
        },
};
