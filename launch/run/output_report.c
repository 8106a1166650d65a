/* The outputs that did not come back as they were: for the ending, the messages and the result. */
#include <inttypes.h>
#include <string.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/run/run.h"

static const char *const fate_names[OUTPUT_FATES] = {
    [OUTPUT_LOST] = "lost", [OUTPUT_RENAMED] = "renamed", [OUTPUT_SPECIAL] = "left_out"};

static const char *tame(struct arena *arena, const char *text, size_t room)
{
    AUTO_BUFFER struct buffer shown = {0};

    text_append_printable(&shown, text, strnlen(text, room));
    return arena_text(arena, buffer_text(&shown));
}

bool output_report_take(struct run *run, const struct output_notice *notice)
{
    struct data_report *report = &run->data;

    if (notice->grant >= run->permit.bindings.count || notice->fate >= OUTPUT_FATES ||
        report->named[notice->grant][notice->fate]++ >= OUTPUT_NAMED_MAX)
        return false;
    *list_push(&report->arena, &report->outputs) = (struct named_output){
        notice->grant, notice->fate, tame(&report->arena, notice->path, sizeof notice->path),
        tame(&report->arena, notice->note, sizeof notice->note)};
    return true;
}

bool output_report_is_possible(const struct output_totals *totals)
{
    uint64_t all = 0;

    for (size_t grant = 0; grant < PLAN_GRANTS_MAX; grant++)
        for (size_t fate = 0; fate < OUTPUT_FATES; fate++)
            all |= totals->fates[grant][fate];
    return all <= UINT32_MAX && (totals->written_entries | totals->written_bytes) <= UNITS_MAX;
}

/* An output that the operator dropped or revoked is no loss. One outside the band is. */
static enum output_fate judge(const struct run *run, size_t grant, enum output_fate fate)
{
    if (fate != OUTPUT_UNGRANTED)
        return fate;
    return run->permit.bindings.items[grant].is_gone ? OUTPUT_SPECIAL : OUTPUT_LOST;
}

uint64_t output_report_count(const struct run *run, enum output_fate wanted)
{
    uint64_t count = 0;

    for (size_t grant = 0; grant < run->permit.bindings.count; grant++)
        for (enum output_fate fate = 0; fate < OUTPUT_FATES; fate++)
            if (judge(run, grant, fate) == wanted)
                count += run->worker.summary.outputs.fates[grant][fate];
    return count;
}

static const char *locate(struct arena *arena, const struct run *run, size_t grant,
                          const char *path)
{
    const struct binding *binding = &run->permit.bindings.items[grant];
    const char *folder = binding->value ? binding->value : binding->grant->path;

    return arena_printf(arena, "%s%s%s", text_printable(folder).s,
                        text_ends_with(folder, "/") ? "" : "/", path);
}

static const char *explain(struct arena *arena, const struct run *run,
                           const struct named_output *output)
{
    switch (output->fate) {
    case OUTPUT_UNGRANTED:
        return run->permit.bindings.items[output->grant].is_gone
                   ? "its grant was dropped or revoked"
                   : "its grant is outside the band";
    case OUTPUT_SPECIAL:
        return "it is a pipe or a socket";
    case OUTPUT_RENAMED:
        return arena_printf(arena, "the new one is %s",
                            locate(arena, run, output->grant, output->note));
    default:
        return output->note;
    }
}

/* A line for each that has a name, with the folder's standing for all that was in it. */
static struct strings describe(struct arena *arena, const struct run *run, enum output_fate fate)
{
    struct strings lines = {0};

    LIST_EACH (output, &run->data.outputs)
        if (judge(run, output->grant, output->fate) == fate)
            *list_push(arena, &lines) =
                arena_printf(arena, "%s: %s", locate(arena, run, output->grant, output->path),
                             explain(arena, run, output));
    return lines;
}

static const char *advise(const struct run *run)
{
    const struct output_totals *totals = &run->worker.summary.outputs;

    if (totals->blames_init)
        return totals->limit ? "raise that in the spec; also, " RUN_OLD_INIT_HELP
                             : RUN_OLD_INIT_HELP;
    if (totals->limit)
        return "raise that in the output's grant, and let `scratch` cover its size";
    LIST_EACH (output, &run->data.outputs) {
        if (output->fate == OUTPUT_UNGRANTED &&
            judge(run, output->grant, output->fate) == OUTPUT_LOST)
            return "end in a band that has that grant, or drop it with --without";
        if (output->fate == OUTPUT_LOST && strstr(output->note, RESERVED_REPOSITORY))
            return "have the guest hand back a patch or a bundle, as from `git bundle create`";
    }
    return "";
}

void output_report_settle(struct run *run)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings lines = describe(&arena, run, OUTPUT_LOST);
    uint32_t limit = run->worker.summary.outputs.limit;

    run->ending =
        (struct ending){limit ? ENDING_LIMIT : ENDING_OUTPUT_REFUSED, .status = RUN_STATUS_FAILED};
    if (limit)
        run->ending.limit = limit == WORKER_LIMIT_OUTPUT_COUNT ? "output_count" : "output_size";
    error_set(&run->ending.error, ERROR_FAILED,
              "%" PRIu64 " of the outputs did not come back whole, first: %s",
              output_report_count(run, OUTPUT_LOST), lines.count ? lines.items[0] : "?");
    error_record_help(&run->ending.error, "%s", advise(run));
    run->data.is_in_ending = true;
}

static void list(const struct run *run, enum output_fate fate, const char *heading,
                 const char *of_the_rest)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings lines = describe(&arena, run, fate);
    uint64_t count = output_report_count(run, fate);

    if (count == 0 || (fate == OUTPUT_LOST && run->data.is_in_ending && lines.count == 1))
        return;
    message_note("%" PRIu64 " of the outputs %s:", count, heading);
    LIST_EACH (line, &lines)
        message_detail("%s", *line);
    if (count > lines.count)
        message_detail("and %" PRIu64 " more%s", count - lines.count, of_the_rest);
}

void output_report_print(const struct run *run)
{
    AUTO_ARENA struct arena arena = {0};

    list(run, OUTPUT_RENAMED,
         run->request->overwrite
             ? "got a new name, since theirs is taken"
             : "got a new name, since theirs is taken; --overwrite replaces files",
         arena_printf(&arena, ", each with %s in its name", run->folder.id ? run->folder.id : ""));
    list(run, OUTPUT_SPECIAL, "are left out", "");
    list(run, OUTPUT_LOST, "are lost or cut", "");
    if (run->worker.guest.wire_version == 1 && run->worker.summary.outputs.announced_entries > 0 &&
        run->worker.has_exit && run->worker.exit.kind == WIRE_EXIT_FAILED)
        message_note("the guest gave up the rest of its outputs over one; " RUN_OLD_INIT_HELP);
}

void output_report_put(struct json_writer *json, const struct run *run)
{
    AUTO_ARENA struct arena arena = {0};

    json_begin_object(json, "outputs");
    for (enum output_fate fate = 0; fate < OUTPUT_FATES; fate++) {
        if (!fate_names[fate])
            continue;
        json_put_number(json, arena_printf(&arena, "%s_count", fate_names[fate]),
                        output_report_count(run, fate));
        json_begin_array(json, fate_names[fate]);
        LIST_EACH (output, &run->data.outputs) {
            if (judge(run, output->grant, output->fate) != fate)
                continue;
            json_begin_object(json, NULL);
            json_put_text(json, "grant", run->permit.bindings.items[output->grant].grant->name);
            json_put_text(json, "path", output->path);
            json_put_text(json, fate == OUTPUT_RENAMED ? "written_as" : "cause",
                          fate == OUTPUT_RENAMED ? output->note : explain(&arena, run, output));
            json_end_object(json);
        }
        json_end_array(json);
    }
    json_end_object(json);
}
