/* Processes as the host's kernel sees them, with no help from the launcher. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

struct pids LIST_OF(pid_t);

struct pids watch_children(struct arena *arena, pid_t parent);

/* The text of /proc/PID/FILE, and where the link of that name leads. "" if that can't be read. */
const char *watch_text(struct arena *arena, pid_t pid, const char *file);
const char *watch_link(struct arena *arena, pid_t pid, const char *file);

/* The number after "KEY:" in /proc/PID/FILE, in that BASE. */
MUST_USE bool watch_figure(pid_t pid, const char *file, const char *key, int base,
                           uint64_t *figure_out, struct error *err);

/* Whether the process ends within that time. It need not be a child. */
bool watch_ends(pid_t pid, uint64_t milliseconds);

/* Counters that only rise: the thousandths of a CPU's second used, and the bytes written. */
typedef bool watch_gauge(pid_t pid, uint64_t *reading_out, struct error *err);
watch_gauge watch_cpu, watch_written;

/* How much the gauge rises in a second, for each of COUNT processes, over one span of time. */
#define WATCH_RATES_MAX 2
MUST_USE bool watch_rates(watch_gauge *gauge, const pid_t *pids, size_t count, uint64_t *rates_out,
                          struct error *err);

/* The folders of the cgroups that hutch made for the process. */
struct strings watch_cgroups(struct arena *arena, pid_t pid);

/* The paths that match PATTERN, sorted. */
struct strings watch_paths(struct arena *arena, const char *pattern);
