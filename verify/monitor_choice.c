/* Decides on a monitor from the policy, the flags and a checkpoint. What is installed has no say.
 */
#include "verify/monitor_choice.h"

#include "base/text.h"

bool monitor_check_name(const char *name, struct error *err)
{
    return text_equal(name, MONITOR_NAME_QEMU) || text_equal(name, MONITOR_NAME_BUILTIN) ||
           error_set(err, ERROR_INVALID,
                     "the monitor \"%s\" is neither " MONITOR_NAME_QEMU
                     " nor " MONITOR_NAME_BUILTIN,
                     text_printable(name).s);
}

static bool differ(const char *one, const char *other)
{
    return one && other && !text_equal(one, other);
}

bool monitor_choose(const struct monitor_wishes *wishes, const char **name_out, struct error *err)
{
    const char *asked = wishes->policy ? wishes->policy : wishes->flag;
    const char *asker = wishes->policy ? "this host's policy" : "--monitor";
    const char *name = asked ? asked : wishes->checkpoint;

    name = name ? name : MONITOR_NAME_QEMU;
    if (!monitor_check_name(name, err))
        return false;
    if (differ(wishes->policy, wishes->flag))
        return error_set(err, ERROR_UNTRUSTED,
                         "this host's policy chooses the monitor %s, and --monitor asks for %s",
                         name, text_printable(wishes->flag).s) ||
               error_help(err, "leave the option out");
    if (differ(asked, wishes->checkpoint))
        return error_set(err, ERROR_UNTRUSTED,
                         "the checkpoint resumes only on the monitor that made it, %s, and %s "
                         "chooses %s",
                         text_printable(wishes->checkpoint).s, asker, name);
    if (wishes->emulate && !text_equal(name, MONITOR_NAME_QEMU))
        return error_set(err, ERROR_USAGE, "--emulate needs QEMU, and %s chooses the monitor %s",
                         asked ? asker : "the checkpoint", name);
    *name_out = name;
    return true;
}
