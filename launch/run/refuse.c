/* A run that ends before it has a launcher. Its result must not be missing, or an earlier run's. */
#include "launch/run/refuse.h"

#include "base/clock.h"

int run_refuse(struct arena *arena, const struct run_request *request, const struct image *image,
               const struct error *why)
{
    struct run run = {
        .arena = arena,
        .request = request,
        .verified.image = *image,
        .marks[MARK_BEGUN] = clock_microseconds(),
        .ending = {ENDING_REFUSED, RUN_STATUS_FAILED, NULL, *why},
    };
    struct error err;

    if (!result_open(&run, &err) || !run_folder_create(arena, request->name, &run.folder, &err) ||
        !audit_open(&run.folder, &run.audit, &err))
        error_print(&err);
    run_conclude(&run);
    draft_discard(&run.result);
    audit_close(&run.audit);
    run_folder_remove(&run.folder);
    return run.ending.status;
}
