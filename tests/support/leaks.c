/* Lets the sanitized launcher end well under its filter. */
#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): LeakSanitizer's name */
int __lsan_is_turned_off(void);

/* The search for leaks needs ptrace(), which would otherwise say that there is no process 0. */
int __lsan_is_turned_off(void)
{
    return ptrace(PTRACE_CONT, 0, NULL, NULL) < 0 && errno == EPERM;
}
