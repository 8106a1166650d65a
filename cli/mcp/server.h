/*
 * The MCP server, inside the client's jail. The model is untrusted, and so is the guest.
 *
 *     server.c    the protocol, and the loop
 *     parent.c    what it asks of the process outside
 *     tools.c     what each tool takes, and the call that it makes
 *     job.c       a tool's call while it goes on
 *     results.c   what the model is told of it
 */
#pragma once

#include "base/rpc.h"
#include "cli/client/caller.h"
#include "launch/drive/protocol.h"
#include "verify/plan.h"

/* The largest file that the tools read, write or edit, and room for that as JSON. */
#define MCP_FILE_MAX (8 * MIB)
#define MCP_MESSAGE_MAX (32 * MIB)

/* Tools at work, or waiting their turn. */
#define MCP_JOBS_MAX 32

/* Of each stream, a model gets this much of the start and of the end. */
#define MCP_CLIP_SIZE (10 * KIB)

/* What models' APIs take. */
#define MCP_IMAGE_MAX (3 * MIB)
#define MCP_IMAGES_MAX 8

/* A stream's start and its end. */
struct mcp_clip {
    struct buffer head, tail;
    uint64_t size;
};

enum { MCP_STREAMS = CALL_NOTE - CALL_STDOUT + 1 };

struct mcp_job {
    struct arena arena;
    const char *id; /* as JSON */
    const struct mcp_tool *tool;
    const cJSON *arguments;
    bool is_modern;
    uint64_t sandbox; /* its number, once the arguments are checked */

    bool has_begun;
    enum call_frame verb;
    struct caller caller; /* its `fd` is -1 unless a call goes on */
    uint64_t timeout_ms, deadline;
    struct bytes input; /* that is still to be sent */
    bool has_input;

    struct mcp_clip clips[MCP_STREAMS];
    struct buffer file; /* what CALL_READ gave, or the figure in hand */
    uint64_t figure_size, lost_figures;
    struct LIST_OF(struct mcp_image {
        const char *type;
        const char *base64;
    }) images;

    struct buffer text; /* for the model */
    bool is_error;
};

/* Starts as {0}. */
struct mcp_server {
    struct arena arena;
    struct plan plan;
    struct buffer input, output;
    size_t scanned;                     /* of the input, with no line end */
    bool is_skipping;                   /* a line that is too long */
    struct mcp_job *jobs[MCP_JOBS_MAX]; /* oldest first */
    size_t job_count;

    /* Asks the parent, and waits. It answers with a connection, or else with text. */
    bool (*ask)(enum client_ask ask, uint64_t sandbox, const char *text, int *fd_out,
                struct buffer *answer, struct error *err);
};

struct mcp_tool {
    const char *name, *description;
    const char *properties, *required;           /* of its JSON Schema */
    bool (*is_offered)(const struct plan *plan); /* or NULL */
    bool is_read_only;
    bool takes_turns; /* with others that do, so that two edits of one file both hold */

    /* Each makes a call, or else has ended the job. The second follows a call that went well. */
    bool (*begin)(struct mcp_server *server, struct mcp_job *job, struct error *err);
    bool (*go_on)(struct mcp_server *server, struct mcp_job *job, struct error *err);
};

/* server.c */

/* Reads the plan from FD. */
MUST_USE bool mcp_open(struct mcp_server *server, int fd, struct error *err);

/* Serves stdin and stdout, until stdin ends. */
MUST_USE bool mcp_serve(struct mcp_server *server, struct error *err);

/* Acts on each whole line, and appends to `output`. */
void mcp_receive(struct mcp_server *server, struct bytes input);
void mcp_free(struct mcp_server *server);

/* parent.c */

MUST_USE bool mcp_ask_parent(enum client_ask ask, uint64_t sandbox, const char *text, int *fd_out,
                             struct buffer *answer, struct error *err);

/* tools.c. The table ends with {0}. */

extern const struct mcp_tool mcp_tools[];

/* Those of the table, and `sandbox` if there can be forks. */
const char *mcp_properties(struct arena *arena, const struct plan *plan,
                           const struct mcp_tool *tool);

/* Checks them against the tool's schema. */
MUST_USE bool mcp_check_arguments(const struct plan *plan, struct mcp_job *job, struct error *err);

/* What the model is told of the sandbox. */
const char *mcp_instructions(struct arena *arena, const struct plan *plan);

/* job.c */

/* INPUT is the call's stdin if `data` is set, and must last. */
MUST_USE bool mcp_job_call(struct mcp_server *server, struct mcp_job *job, enum call_frame verb,
                           struct buffer *parts, struct bytes input, struct error *err);

/* Begins, serves or ends it, as far as that goes without a wait. Returns whether it has ended. */
bool mcp_job_advance(struct mcp_server *server, struct mcp_job *job);
void mcp_job_free(struct mcp_job *job);

/* results.c */

void clip_add(struct mcp_clip *clip, struct bytes data);
void clip_show(const struct mcp_clip *clip, struct buffer *out);
void clip_free(struct mcp_clip *clip);

void mcp_add_streams(struct mcp_job *job);

/* A line in brackets, from hutch and not from the program. */
void mcp_add_note(struct mcp_job *job, const char *format, ...) PRINTF_LIKE(2);

/* False if DATA is no image that a model takes. */
bool mcp_add_image(struct mcp_job *job, struct bytes data);
void mcp_put_result(struct json_writer *json, const struct mcp_job *job);
