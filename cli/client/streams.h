/* One call, joined to this process's stdin, stdout and stderr. */
#pragma once

#include "cli/client/caller.h"
#include "launch/worker/screen.h"
#include "launch/worker/source.h"

struct client_streams {
    struct caller caller;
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

MUST_USE bool streams_take_request(struct client_streams *streams, struct error *err);

/* This needs the host's /proc, so it comes before the jail closes. */
void streams_open(struct client_streams *streams);

/* Passes on what a guest once wrote to that stream. */
MUST_USE bool streams_show_file(struct client_streams *streams, int fd, enum wire_stream which,
                                struct error *err);

/* Returns once the call is done, with its status in the caller. */
MUST_USE bool streams_serve(struct client_streams *streams, struct error *err);
