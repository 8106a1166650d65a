/* hutch-launch doctor: what a host needs to run images. */
#include "launch/run/doctor.h"

static bool run(struct invocation *call, struct error *err)
{
    (void)err;
    doctor_report(call, &(struct host_checks){0});
    return true;
}

const struct command launch_command_doctor = DOCTOR_COMMAND(run);
