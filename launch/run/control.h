/*
 * The control socket, in a run's folder: one request and one answer per connection, each a JSON
 * object. Only the run's owner can reach it, and nothing in a guest or a jail can.
 *
 *     {"version":1,"verb":"stop","argument":"10000"}
 *     {"version":1, ...}   or   {"version":1,"error":"...","help":"..."}
 *
 * "stop" has the milliseconds between SIGTERM and the end of the monitor as its argument, and
 * "ceilings" has thousandths of a CPU and bytes of RAM, with 0 for one that stays. Other verbs
 * belong to their commands. This is the supervisor's end, which never waits for a caller.
 */
#pragma once

#include <poll.h>
#include <sys/un.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/units.h"
#include "launch/run/folder.h"

#define CONTROL_FORMAT 1
#define CONTROL_SOCKET "control"

/* Room for an error's message and help, escaped. */
#define CONTROL_MESSAGE_MAX (32 * KIB)

/* Calls that wait to be served. One more takes the place of the newest. */
#define CONTROL_CALLS_MAX 32

/* The listener, and each call. */
#define CONTROL_WATCHES (1 + CONTROL_CALLS_MAX)

struct control_call {
    int fd;           /* -1 once it has been answered */
    uint64_t came_at; /* by the clock that control_serve() is given */
    char verb[32];    /* empty until its request has come */
    char argument[256];
    bool awaits_permit; /* it is carried out, and answered once the gate and the forks confirm that
                         */
};

/* Starts as {.listener = -1}. */
struct control {
    int listener;
    struct control_call calls[CONTROL_CALLS_MAX]; /* oldest first */
    size_t count;
};

/* These two serve the socket for calls as well. */
MUST_USE bool control_listen(const struct run_folder *run, const char *name, int type,
                             int *listener_out, struct error *err);
bool control_is_owner(int connection);

/* Forgets the calls that were answered, and fills in CONTROL_WATCHES watches. */
void control_watch(struct control *control, struct pollfd *watches);

/* Takes a new caller, and reads the requests that have come. */
void control_serve(struct control *control, uint64_t now);

void control_close(struct control *control);

/* Whether the caller no longer waits, as when it was killed. */
bool control_caller_is_gone(const struct control_call *call);

/* Each of these ends the call. The first takes a message that control_begin() started. */
void control_answer_with(struct control_call *call, struct json_writer *json);
void control_answer(struct control_call *call, const char *value, const char *warning);
void control_refuse(struct control_call *call, const struct error *err);

/* For both ends of the socket. FOLDER is the run's, opened. None of them waits. */
struct sockaddr_un control_address(int folder, const char *name);
void control_begin(struct json_writer *json);
bool control_send(int connection, struct json_writer *json);
MUST_USE bool control_receive(struct arena *arena, int connection, const cJSON **message_out,
                              struct error *err);
