/* One run of a probe through the ordinary launcher. check/probe/src/main.c lists its orders. */
#pragma once

#include "base/json.h"
#include "check/check.h"
#include "check/images.h"

/* For anything that should take a moment, even with a sliver of a CPU on a crowded host. */
#define PROBE_PATIENCE_MS 60000

/* Starts as {0}. */
struct probe {
    struct check *check;
    const char *name; /* of the run */
    pid_t launcher;   /* 0 once it has ended */
    pid_t monitor;    /* after probe_boot() */
    int orders, answers;
    struct buffer heard; /* stdout, less the answers that were taken */

    /* After probe_finish(). */
    int status;
    const cJSON *result; /* of --result; NULL if there is none */
    const char *stderr_text;
};

void probe_close(struct probe *probe);
#define AUTO_PROBE CLEANUP(probe_close)

/* WORDS are the image and the flags for `run`. */
MUST_USE bool probe_launch(struct check *check, struct probe *probe, const char *words,
                           struct error *err);

/* The same with OUTPUT as its stdout. PROBE takes ANSWERS, the other end of that. */
MUST_USE bool probe_launch_on(struct check *check, struct probe *probe, const char *words,
                              int answers, int output, struct error *err);

/* The first, up to the probe's first answer, which must show that it is root and PID 1 in the
 * rogue. */
MUST_USE bool probe_boot(struct check *check, struct probe *probe, const char *words,
                         struct error *err);

/* Ends its stdin, at which the probe exits, and waits for the launcher. */
MUST_USE bool probe_finish(struct probe *probe, struct error *err);

/* A whole run. *REFUSAL_OUT is why no guest was started, or NULL if one was. */
MUST_USE bool probe_attempt(struct check *check, const char *words, const char **refusal_out,
                            struct error *err);

/* The controls for a refusal: if there was one, it must give that REASON; and a run must work. */
MUST_USE bool probe_refused_for(const char *refusal, const char *reason, struct error *err);
MUST_USE bool probe_pass(struct check *check, const char *words, struct error *err);

MUST_USE bool probe_tell(struct probe *probe, const char *order, struct error *err);
MUST_USE bool probe_hear(struct probe *probe, const char **answer_out, struct error *err);
MUST_USE bool probe_ask(struct probe *probe, const char **answer_out, struct error *err,
                        const char *format, ...) PRINTF_LIKE(4);

/* An order that must be answered with "done". */
MUST_USE bool probe_do(struct probe *probe, struct error *err, const char *format, ...)
    PRINTF_LIKE(3);

/* A whole run that tries to print four times LIMIT. What got out is `heard`, and at least LIMIT. */
MUST_USE bool probe_flood(struct check *check, struct probe *probe, const char *words, size_t limit,
                          struct error *err);

/* *PLACE_OUT is where in the guest MARK is, or NULL. In the control it must be somewhere. */
MUST_USE bool probe_find(struct probe *probe, const char *mark, const char **place_out,
                         struct error *err);
MUST_USE bool probe_must_find(struct probe *probe, const char *mark, struct error *err);

/* "nowhere", or "in PLACE". */
const char *probe_place(struct check *check, const char *place);

/*
 * Has the probe connect to SERVER. *CONNECTION_OUT is the server's end, or -1 if the gate refused.
 * The probe takes no order until that is closed and probe_hear() has been called.
 */
MUST_USE bool probe_knock(struct probe *probe, const struct server *server, int *connection_out,
                          struct error *err);

/* The same, with a connection that is closed at once. */
MUST_USE bool probe_reaches(struct probe *probe, const struct server *server, bool *reaches_out,
                            struct error *err);

/* The control for both: it must reach the granted server. */
MUST_USE bool probe_must_reach(struct probe *probe, struct error *err);

/* Of a finished run: the details of each EVENT in its log; and a figure that the host took. */
struct records LIST_OF(const cJSON *);
MUST_USE bool probe_records(const struct probe *probe, const char *event,
                            struct records *records_out, struct error *err);
MUST_USE bool probe_measured(const struct probe *probe, const char *key, uint64_t *figure_out,
                             struct error *err);
