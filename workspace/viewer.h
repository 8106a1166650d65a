/* `hutch changes` reads a guest's bytes in a second process, which has a jail like the worker's. */
#pragma once

#include "base/error.h"

/* This program is the viewer when it is started under this name. */
#define VIEWER_NAME "hutch-changes"

/*
 * Prints the change set in the open files SUMMARY and RECORDS to OUT. RECORDS is -1 if there are
 * none. *STATUS_OUT is STATUS_NO if some of the guest's work is missing, and STATUS_FAILED once the
 * viewer has said why it failed.
 */
MUST_USE bool viewer_show(int summary, int records, const char *format, int out, int *status_out,
                          struct error *err);

int viewer_main(const char *format);
