/* The run's stdin, stdout and stderr, joined to the guest's without ever blocking. */
#pragma once

#include <poll.h>

#include "launch/worker/screen.h"
#include "launch/worker/session.h"
#include "launch/worker/source.h"

struct stdio {
    enum wire_layout layout;
    struct source source;
    struct sink sinks[WIRE_STREAMS];
    bool is_terminal[WIRE_STREAMS];
    struct guest_screen screens[WIRE_STREAMS];

    /* What has passed a screen. All of it goes first, or two streams could make up a sequence. */
    struct buffer shown;
    enum wire_stream shown_on;

    bool has_only_stderr;  /* the other two streams carry an executor's calls */
    bool is_in_background; /* the terminal is another job's, so it is not watched for a moment */
};

/* How long poll() may wait while `is_in_background`. */
#define STDIO_BACKGROUND_MS 200

/* This needs the host's /proc, so it comes before the jail closes. */
void stdio_open(struct stdio *stdio, bool wants_terminal, bool has_only_stderr);

/* Fills in one watch for each stream, and then serves those that poll() marked. */
void stdio_watch(const struct stdio *stdio, const struct session *session, struct pollfd *watches);
MUST_USE bool stdio_serve(struct stdio *stdio, struct session *session,
                          const struct pollfd *watches, struct error *err);

/* Gives a terminal back as it was found, if it takes that without a wait. */
void stdio_finish(struct stdio *stdio);
