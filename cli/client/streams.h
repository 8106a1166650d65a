/* One call, joined to this process's stdin, stdout and stderr. */
#pragma once

#include "cli/client/link.h"
#include "launch/worker/screen.h"
#include "launch/worker/source.h"

struct client_streams {
    struct call_link link;
    bool has_input, has_terminal, is_copy;

    /* If it is set, this takes the call's stdout. */
    bool (*take)(void *context, struct bytes data, struct error *err);
    void *context;

    struct source source;
    struct sink sinks[WIRE_STREAMS];
    bool is_terminal[WIRE_STREAMS];
    struct guest_screen screens[WIRE_STREAMS];
    bool has_value, has_figure;
};

/* Takes the request from the parent. This needs the host's /proc, so it precedes the jail's close. */
MUST_USE bool streams_open(struct client_streams *streams, struct error *err);

/* Returns once the call is done, with its status in the link. */
MUST_USE bool streams_serve(struct client_streams *streams, struct error *err);
