/* After the guest: settles the ending, closes the record, and tells the user. */
#include <unistd.h>

#include "base/message.h"
#include "launch/chore.h"
#include "launch/run/run.h"

/* Some endings are only known once the monitor has gone. */
static void settle(struct run *run)
{
    const struct outputs *outputs = &run->data.outputs;
    struct ending *ending = &run->ending;

    if (run->marks[MARK_LAUNCHED])
        run->usage = ceilings_measure(&run->ceilings);
    if (ending->kind == ENDING_GUEST_FAILURE && run->usage.killed_for_memory) {
        *ending = (struct ending){ENDING_LIMIT, RUN_STATUS_FAILED, "memory", {0}};
        error_set(&ending->error, ERROR_FAILED, "the monitor outgrew the run's memory ceiling");
    } else if (ending->kind <= ENDING_SIGNAL && outputs->refused) {
        *ending = (struct ending){ENDING_OUTPUT_REFUSED, RUN_STATUS_FAILED, NULL, outputs->refusal};
        error_wrap(&ending->error, "%llu of the outputs could not be written, first",
                   (unsigned long long)outputs->refused);
    }
}

static bool close_record(struct run *run, struct error *err)
{
    const struct outputs *outputs = &run->data.outputs;
    struct strings reached = result_ceilings_reached(run);

    if (!run->audit.path)
        return true;
    if (run->network.audit && !network_finish(&run->network, err))
        return false;
    LIST_EACH (name, &reached) {
        json_put_text(audit_begin(&run->audit, "limit"), "limit", *name);
        if (!audit_commit(&run->audit, err))
            return false;
    }
    if (outputs->current) {
        struct json_writer *json = audit_begin(&run->audit, "outputs");
        json_put_number(json, "written", outputs->written_entries);
        json_put_number(json, "written_bytes", outputs->written_bytes);
        json_put_number(json, "refused", outputs->refused);
        json_put_number(json, "left_out", outputs->left_out);
        if (!audit_commit(&run->audit, err))
            return false;
    }
    result_put_ending(audit_begin(&run->audit, "end"), run);
    return audit_commit_last(&run->audit, err);
}

static void explain_console(const struct run *run, const char *chore)
{
    struct bytes console = buffer_bytes(&run->monitor.console);
    struct error err;

    if (console.size && !chore_feed(chore, console, STDERR_FILENO, &err))
        error_print(&err);
}

static void explain(const struct run *run)
{
    const struct outputs *outputs = &run->data.outputs;
    const struct limits *limits = &run->permit.limits;

    if (outputs->left_out)
        message_warning("%llu of the outputs were left out, first %s",
                        (unsigned long long)outputs->left_out, outputs->omission.message);
    if (run->ending.error.message[0])
        error_print(&run->ending.error);
    if (run->ending.kind == ENDING_GUEST_FAILURE)
        explain_console(run, "console");
    if (run->ending.status == 0)
        return;
    explain_console(run, "hint");
    if (result_guest_lacked_memory(run))
        message_note("the guest ran out of memory; its limit is %s", units_size(limits->memory).s);
    if (result_guest_filled_scratch(run))
        message_note("the guest filled its scratch space of %s", units_size(limits->scratch).s);
}

/* A run whose record or result is lost has failed, whatever the application did. */
static void fail(struct run *run, const struct error *err)
{
    error_print(err);
    run->ending = (struct ending){ENDING_HOST_FAILURE, RUN_STATUS_FAILED, NULL, *err};
}

void run_conclude(struct run *run)
{
    struct error err;

    settle(run);
    run->folder.awaits_record = !close_record(run, &err);
    explain(run);
    if (run->folder.awaits_record)
        fail(run, &err);
    if (!result_write(run, &err))
        fail(run, &err);
}
