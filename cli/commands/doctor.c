/* hutch doctor: what a host needs to build images, and then the launcher's checks. */
#include "launch/run/doctor.h"

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/hermetic/sandbox.h"
#include "launch/confine/remedy.h"

static bool check_building(struct arena *arena, const char **finding_out, struct error *err)
{
    *finding_out = "bubblewrap makes a build step's sandbox";
    if (sandbox_try(arena, err))
        return true;
    if (err->kind != ERROR_MISSING)
        remedy_namespaces(err);
    return false;
}

static bool run(struct invocation *call, struct error *err)
{
    static const struct {
        const char *name;
        bool (*passes)(struct arena *arena, const char **finding_out, struct error *err);
    } table[] = {{"building", check_building}, {"mirror", debian_try_mirrors}};
    struct strings without = option_values(call, "without");
    struct host_checks checks = {0};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const char *finding = NULL;

        if (strings_contain(&without, table[i].name))
            continue;
        *err = (struct error){0};
        bool is_fine = table[i].passes(call->arena, &finding, err);
        host_checks_add(call->arena, &checks, table[i].name, is_fine ? finding : NULL, err);
    }
    doctor_report(call, &checks);
    return true;
}

const struct command command_doctor = DOCTOR_COMMAND(run);
