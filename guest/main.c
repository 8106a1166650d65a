/* PID 1: mounts, starts the one command, copies its bytes and reports its end. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "guest/init.h"

static char **arguments;

static void add_argument(char *argument)
{
    static size_t count, capacity;

    if (count + 2 > capacity) {
        capacity = 2 * capacity + 16;
        arguments = realloc(arguments, capacity * sizeof *arguments);
        need(arguments != NULL, "hold the arguments");
    }
    arguments[count++] = argument;
    arguments[count] = NULL;
}

static void announce(void)
{
    const uint32_t features = WIRE_FEATURE_WORKSPACES | WIRE_FEATURE_PRELOAD;

    port_send(WIRE_READY, WIRE_VERSION, &features, sizeof features, NULL);
}

/* Takes frames up to WIRE_START or WIRE_PRELOAD, and returns the working folder. */
static const char *receive_run(struct wire_start *start, bool *is_preload_out)
{
    for (;;) {
        struct wire_header header;
        struct wire_mount mount;

        port_read(&header, sizeof header);
        switch (header.type) {
        case WIRE_ARGUMENT:
            add_argument(port_read_text(header.length));
            break;
        case WIRE_VARIABLE:
            need(putenv(port_read_text(header.length)) == 0, "hold the environment");
            break;
        case WIRE_MOUNT:
            port_read(&mount, sizeof mount);
            folders_mount(header.subject, &mount, port_read_text(header.length - sizeof mount));
            break;
        case WIRE_FREEZE:
            announce();
            break;
        default:
            *is_preload_out = header.type == WIRE_PRELOAD;
            need((header.type == WIRE_START || *is_preload_out) && arguments, "take frame type %u",
                 header.type);
            port_read(start, sizeof *start);
            system_refresh(&start->fresh);
            folders_size_scratch(start->scratch);
            return port_read_text(header.length - sizeof *start);
        }
    }
}

static struct application start_application(void)
{
    struct wire_start start;
    bool is_preload = false;
    const char *workdir = receive_run(&start, &is_preload);

    if (!is_preload) {
        relay_start();
        return application_start(arguments, workdir, &start, NULL);
    }
    struct application application = preload_start(arguments, workdir, &start);
    announce();
    workdir = receive_run(&start, &is_preload);
    relay_start();
    preload_finish(workdir);
    return application;
}

static struct wire_exit describe_end(int status)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_CHILDREN, &usage);
    return (struct wire_exit){
        .kind = WIFEXITED(status) ? WIRE_EXIT_STATUS : WIRE_EXIT_SIGNAL,
        .code = (uint32_t)(WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)),
        .memory_peak = (uint64_t)usage.ru_maxrss * 1024,
        .scratch_used = folders_scratch_used(),
    };
}

int main(void)
{
    /* Up to WIRE_READY nothing depends on the run, and no disk but the root is read. */
    system_prepare();
    reserve_prepare();
    folders_prepare();
    port_open();
    announce();

    struct application application = start_application();
    int status = streams_serve(&application);

    processes_end();
    if (status != 0)
        absent_report();
    folders_finish();
    struct wire_exit report = describe_end(status);
    port_finish(&report, NULL);
}
