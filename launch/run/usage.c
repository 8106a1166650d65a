/* The options of `run`. */
#include "launch/run/usage.h"

#include "base/text.h"

const struct command_option run_options[] = {
    {"tty", NULL, "give the application a terminal", 't', false},
    {"detach", NULL, "print the run's id once it has started, and return", 'd', false},
    {"bind", "GRANT=VALUE", "give a grant its path, name or value", 0, true},
    {"bind-from", "GRANT=SOURCE", "take a variable or a secret from env:NAME or file:PATH", 0,
     true},
    {"without", "GRANT", "run without this grant", 0, true},
    {"band", "BAND", "start with this band of grants, not the first", 0, false},
    {"limit", "KEY=VALUE", "lower cpus, memory, scratch, time, grace, output, io or forks", 0,
     true},
    {"name", "RUN", "the name for ps, stop, revoke and audit", 0, false},
    {"note", "TEXT", "add a remark, such as a task's id, to the audit log", 0, true},
    {"overwrite", NULL, "let outputs replace existing files", 0, false},
    {"result", "FILE", "write how the run ended, and what it used, as JSON", 0, false},
    {"report-oom", NULL, "if the guest runs out of memory, make the host's cgroup say so", 0,
     false},
    OPTION_MONITOR("run the guest on QEMU, as by default, or on hutch-monitor"),
    {"emulate", NULL, "boot without KVM; for tests, and no security boundary", 0, false},
    {"cold", NULL, "boot the kernel, and use no snapshot", 0, false},
    {"from", "ID", "go on from a kept checkpoint; `resume` adds the flags it needs", 0, false},
    {"digest", "DIGEST", "refuse any image but the one with this digest", 0, false},
    {"rebuild", NULL, "rebuild the image first, and run it only if it matches", 0, false},
    {0},
};

struct run_request run_request_of(const struct invocation *call)
{
    return (struct run_request){
        .image = call->operands.items[0],
        .digest = option_value(call, "digest"),
        .name = option_value(call, "name"),
        .result = option_value(call, "result"),
        .from = option_value(call, "from"),
        .notes = option_values(call, "note"),
        .flags = {.limits = option_values(call, "limit"),
                  .binds = option_values(call, "bind"),
                  .sources = option_values(call, "bind-from"),
                  .without = option_values(call, "without"),
                  .band = option_value(call, "band"),
                  .monitor = option_value(call, "monitor"),
                  .arguments = call->trailing,
                  .emulate = option_given(call, "emulate")},
        .wants_terminal = option_given(call, "tty"),
        .overwrite = option_given(call, "overwrite"),
        .detaches = option_given(call, "detach"),
        .reports_oom = option_given(call, "report-oom"),
        .is_cold = option_given(call, "cold"),
    };
}

bool run_check_digest(const char *wanted, const struct digest *found, struct error *err)
{
    return !wanted || text_equal(wanted, digest_text(found).s) ||
           error_set(err, ERROR_UNTRUSTED, "the image is %s, and --digest asks for %s",
                     digest_text(found).s, text_printable(wanted).s);
}
