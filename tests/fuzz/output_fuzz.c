/*
 * What other programs print or keep: a guest's console, a step's log, apt's sources, settings and
 * logins, gpgv's status, dpkg's lists, Docker's logins, a registry's Link header, refusals and
 * wrappers, and a bundle of certificates.
 */
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "builder/debian/mirror.h"
#include "builder/debian/release.h"
#include "builder/hermetic/log.h"
#include "builder/registry/login.h"
#include "builder/registry/reason.h"
#include "builder/root/keystore.h"
#include "builder/ship/wrapper.h"
#include "launch/confine/host.h"
#include "launch/worker/console.h"
#include "launch/worker/missing.h"
#include "tests/support/scratch.h"

static struct bytes printed;

/* The linker puts this in place of base's: nothing starts, and each program prints the input. */
bool print_the_input(struct arena *arena, const char *const *arguments, struct bytes input,
                     uint64_t limit, struct process_output *output,
                     struct error *err) __asm__("__wrap_process_capture");

bool print_the_input(struct arena *arena, const char *const *arguments, struct bytes input,
                     uint64_t limit, struct process_output *output, struct error *err)
{
    (void)arena, (void)arguments, (void)input, (void)limit, (void)err;
    *output = (struct process_output){0, printed, printed};
    return true;
}

static void read_as_console(void)
{
    static struct worker_summary summary;
    AUTO_BUFFER struct buffer hints = {0};
    struct last_words words = {0};

    console_summarize(printed, &summary);
    last_words_add(&words, printed);
    last_words_add(&words, printed);
    missing_explain(printed, &words, &hints);
    fuzz_require(!strpbrk(buffer_text(&hints), "\033\r") && !strchr(summary.console, '\r'));
}

static void read_as_log(void)
{
    AUTO_CLOSE int file = scratch_file(bytes_of_text(""));
    AUTO_BUFFER struct buffer tail = {0};
    struct step_log log = {.fd = file};
    struct error err;

    fuzz_require(step_log_add(&log, printed, &err) && step_log_add(&log, bytes_of_text(""), &err));
    step_log_tail(&log, &tail);
    fuzz_require(tail.size < sizeof err.message && !strpbrk(buffer_text(&tail), "\033\r"));
    step_log_free(&log);
}

static void read_as_debian(struct arena *arena)
{
    struct host_file file = {.path = "/usr/bin/qemu"};
    struct mirrors mirrors = {.apt.arena = arena};
    struct http_request request;
    struct download download = {0};
    struct apt_login login;
    struct release release;
    struct error err;

    unsetenv("HUTCH_MIRROR");
    unsetenv("HUTCH_SNAPSHOT_MIRROR"); /* nothing here connects */
    if (snapshots_find(&mirrors.snapshots, &mirrors.apt))
        snapshots_add_path(arena, &mirrors.snapshots, false, 0, "pool", &download);
    LIST_EACH (place, &download.places)
        fuzz_require(text_ends_with(place->url, "/pool"));
    if (apt_find_login(arena, printed.data, "https://example.org/debian/", &login))
        fuzz_require(login.user && login.password);
    if (mirror_request(&mirrors, "trixie", "pool", &request, &err))
        fuzz_require(text_ends_with(request.url, "/pool"));
    if (release_verify(arena, printed, "trixie", &release, &err))
        fuzz_require(strstr(printed.data, "[GNUPG:] "));
    fuzz_require(host_packages(arena, &(struct host){.files = {&file, 1, 1}}).count == 1);
}

static void read_as_registry(struct arena *arena, const char *docker_folder)
{
    static char setting[128]; /* setenv() would keep every value */
    const char *header = arena_printf(arena, "Link: %s", printed.data);
    struct http_response response = {.url = "https://example.org/v2/", .headers = {&header, 1, 1}};
    struct login login;
    struct error err;
    const char *reason = reason_of(arena, printed);
    const cJSON *wrapper = NULL;
    struct descriptor inner;

    fuzz_require(!reason || !strpbrk(reason, "\033\r\n"));
    if (json_parse(arena, printed, &wrapper, &err) && wrapper_read(wrapper, &inner, &err))
        fuzz_require(inner.size <= LAYOUT_DOCUMENT_MAX);
    http_next_page(arena, &response);
    snprintf(setting, sizeof setting, "DOCKER_CONFIG=%s", docker_folder);
    putenv(setting);
    if (login_find(arena, "example.org", &login, &err) && login.authorization)
        fuzz_require(text_starts_with(login.authorization, "Basic "));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_SCRATCH struct scratch folder = scratch_folder();

    printed = (struct bytes){arena_copy(&arena, data, size), size};
    scratch_put(&arena, &folder, "config.json", printed);
    read_as_console();
    read_as_log();
    read_as_debian(&arena);
    read_as_registry(&arena, folder.path);
    fuzz_require(keystore_from_bundle(&arena, printed.data).size > 0);
    return 0;
}
