/* System call filters, made from lists that stand beside the code that needs them. */
#include "launch/confine/filter.h"

#include <errno.h>

#include "base/text.h"

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

bool filter_install(const struct filter_rules *rules, uint32_t action, uint32_t otherwise,
                    struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    CLEANUP(auto_seccomp_release) scmp_filter_ctx filter = seccomp_init(otherwise);

    int fault = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    LIST_EACH (rule, rules) {
        struct strings calls = strings_split(&arena, rule->calls, " ");
        for (size_t i = 0; i < calls.count && !fault; i++)
            fault =
                seccomp_rule_add_array(filter, action, seccomp_syscall_resolve_name(calls.items[i]),
                                       rule->condition.op ? 1 : 0, &rule->condition);
    }
    errno = -(fault ? fault : seccomp_load(filter));
    return !errno || error_system(err, "can't install a system call filter");
}
