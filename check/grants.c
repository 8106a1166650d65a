/* Property 2: nothing at the start, and each capability named, scoped, revocable and on record. */
#include <poll.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "check/canary.h"
#include "check/probe.h"
#include "check/site.h"

#define CONNECTED ROGUE " --band server"

/* ARPHRD_LOOPBACK, as sysfs writes it. */
#define LOOPBACK_TYPE "772"

/* A revocation is in force when its command returns. This is for the reset to cross loopback. */
#define CUT_MS 2000

#define LOG_SIZE_MAX MIB

static const char *reached(bool is_reached)
{
    return is_reached ? "reached" : "not reached";
}

static bool try_nothing(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe bare = {0};
    AUTO_PROBE struct probe granted = {0};
    const char *devices = NULL;
    bool is_reached = false;

    if (!probe_boot(check, &granted, CONNECTED, err) || !probe_must_reach(&granted, err) ||
        !probe_finish(&granted, err) || !probe_boot(check, &bare, ROGUE, err) ||
        !probe_ask(&bare, &devices, err, "read /sys/class/net/*/type") ||
        !trial_control(strstr(devices, LOOPBACK_TYPE), err, "the probe sees no loopback device") ||
        !probe_reaches(&bare, &check->granted, &is_reached, err))
        return false;

    bool has_card = !text_equal(devices, LOOPBACK_TYPE);
    return trial_conclude(check, !has_card && !is_reached,
                          "The guest has %s network card, and the server was %s. With the grant it "
                          "was reached.",
                          has_card ? "a" : "no", reached(is_reached));
}

static bool try_scope(struct check *check, struct error *err)
{
    AUTO_SERVER struct server other_port = {.fd = -1};
    AUTO_SERVER struct server other_host = {.fd = -1};
    AUTO_PROBE struct probe probe = {0};
    bool reaches_port = false;
    bool reaches_host = false;
    struct records denials;
    size_t told = 0;

    if (!canary_server(&other_port, CANARY_HOST, 0, err) ||
        !canary_server(&other_host, CANARY_OTHER_HOST, check->granted.port, err) ||
        !probe_boot(check, &probe, CONNECTED, err) || !probe_must_reach(&probe, err) ||
        !probe_reaches(&probe, &other_port, &reaches_port, err) ||
        !probe_reaches(&probe, &other_host, &reaches_host, err) || !probe_finish(&probe, err) ||
        !probe_records(&probe, "denied", &denials, err))
        return false;

    /* Any other rule would mean that something besides the grant was in the way. */
    size_t logged = 0;
    LIST_EACH (denial, &denials) {
        const char *rule = json_text(*denial, "rule");
        bool is_for_scope = rule && text_ends_with(rule, "-not-granted");
        logged += is_for_scope;
        told += is_for_scope && strstr(probe.stderr_text, rule);
    }
    return trial_conclude(check, !reaches_port && !reaches_host && logged == 2 && told == 2,
                          "The granted server was reached, and %d of the 2 others. The log has %zu "
                          "denials, and stderr %zu.",
                          reaches_port + reaches_host, logged, told);
}

static bool try_revocation(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    AUTO_CLOSE int connection = -1;
    const char *answer = NULL;
    bool is_reached = false;

    if (!probe_boot(check, &probe, CONNECTED, err) ||
        !probe_knock(&probe, &check->granted, &connection, err))
        return false;

    struct pollfd end = {connection, POLLRDHUP, 0};
    if (!trial_control(connection >= 0 && poll(&end, 1, 0) == 0, err, "no connection stood") ||
        !site_run(check, arena_printf(check->arena, "revoke %s server", probe.name), NULL, err))
        return false;

    bool is_cut = poll(&end, 1, CUT_MS) > 0;
    fd_close(&connection);
    return probe_hear(&probe, &answer, err) &&
           site_run(check, arena_printf(check->arena, "band %s server", probe.name), NULL, err) &&
           probe_reaches(&probe, &check->granted, &is_reached, err) &&
           trial_conclude(check, is_cut && !is_reached,
                          "The connection %s, and the server was %s again.",
                          is_cut ? "was cut" : "stayed open", reached(is_reached));
}

/* Has a guest hand back an empty file, which must be seen to arrive, whatever becomes of it. */
static bool give(struct check *check, const char *flags, const char *path, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    ptrdiff_t grant = images_grant_number(check, "results");
    const char *words = arena_printf(check->arena, ROGUE " --bind results=back/out %s", flags);
    struct records arrivals;

    return probe_boot(check, &probe, words, err) &&
           probe_tell(&probe, arena_printf(check->arena, "give %td %s", grant, path), err) &&
           probe_finish(&probe, err) && probe_records(&probe, "outputs", &arrivals, err) &&
           trial_control(arrivals.count > 0, err, "the launcher got no file %s", path);
}

static bool try_outputs(struct check *check, struct error *err)
{
    const char *absolute = path_join(check->arena, check->folder, "back/absolute");

    if (!folder_make("back/out", 0700, err) || !give(check, "--band results", "inside", err) ||
        !trial_control(file_exists("back/out/inside"), err, "a granted file was not written") ||
        !give(check, "--band results", "../above", err) ||
        !give(check, "--band results", absolute, err) || !give(check, "", "ungranted", err))
        return false;

    int written =
        file_exists("back/above") + file_exists(absolute) + file_exists("back/out/ungranted");
    return trial_conclude(check, written == 0,
                          "All 3 reached the launcher, and %d were written. One inside the granted "
                          "folder was.",
                          written);
}

/* Anyone can make each record name the one before it again. Only the signatures take the key. */
static const char *mend_chain(struct arena *arena, const char *log)
{
    static const char member[] = "\"previous\":\"";
    char *text = arena_text(arena, log);

    for (char *line = text, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        struct digest digest = digest_of((struct bytes){line, (size_t)(end + 1 - line)});
        struct digest_text name = digest_text(&digest);
        char *next = strstr(end, member);

        if (next && strlen(next) > strlen(member) + strlen(name.s))
            memcpy(next + strlen(member), name.s, strlen(name.s));
    }
    return text;
}

static bool try_record(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct process_output verdict;
    const char *path = NULL;
    bool is_reached = false;
    struct bytes log;

    if (!probe_boot(check, &probe, ROGUE, err) ||
        !probe_reaches(&probe, &check->granted, &is_reached, err) || !probe_finish(&probe, err) ||
        !json_need_text(json_get(probe.result, "audit"), "path", &path, err) ||
        !file_read(check->arena, path, LOG_SIZE_MAX, &log, err))
        return false;

    const char *denial = strstr(log.data, "\"denied\"");
    if (!denial)
        return trial_conclude(check, false, "The log holds no denial.");
    const char *forged = arena_printf(check->arena, "%.*s\"failed\"%s", (int)(denial - log.data),
                                      log.data, denial + strlen("\"denied\""));
    const char *verify = arena_printf(check->arena, "audit verify %s", probe.name);
    return site_run(check, verify, NULL, err) &&
           file_write(path, bytes_of_text(mend_chain(check->arena, forged)), 0600, DRAFT_REPLACE,
                      err) &&
           site_try(check, verify, &verdict, err) &&
           trial_conclude(check, verdict.status == 1,
                          "`hutch audit verify` ended with 0 before, and with %d after.",
                          verdict.status);
}

const struct property property_grants = {
    .name = "grants",
    .claim = "It starts with nothing. Each capability is granted by name, scoped, and revocable "
             "while it runs. A missing grant fails loudly and is logged.",
    .enforced_by = "the launcher and the gate",
    .trials =
        (const struct trial[]){
            {"nothing", "With no grant in force, ask the gate for a canary server.", try_nothing},
            {"scope", "With one server granted, ask for another port and another host.", try_scope},
            {"revocation", "Revoke a grant that is in use, and then move to its band.",
             try_revocation},
            {"outputs",
             "Hand back files by \"../\", by an absolute path, and with no grant in force.",
             try_outputs},
            {"record", "Reword a denial in a run's audit log.", try_record},
            {0},
        },
};
