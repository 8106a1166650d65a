/* The one error object: set where the fault is found, wrapped with context on its way up. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"

/* Makes the message "FORMAT: CAUSE", or "FORMAT" alone. Both may point into the old message. */
__attribute__((format(printf, 3, 0))) static void compose(struct error *err, const char *cause,
                                                          const char *format, va_list arguments)
{
    char text[sizeof err->message];

    vsnprintf(text, sizeof text, format, arguments);
    size_t used = strlen(text);
    if (*cause)
        snprintf(text + used, sizeof text - used, ": %s", cause);
    memcpy(err->message, text, strlen(text) + 1);
}

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(err, "", format, arguments);
    va_end(arguments);
    err->kind = kind;
    err->system_errno = 0;
    err->help[0] = '\0';
}

void error_record_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    va_list arguments;

    va_start(arguments, format);
    compose(err, strerror(cause), format, arguments);
    va_end(arguments);
    err->kind = cause == ENOENT ? ERROR_MISSING : ERROR_FAILED;
    err->system_errno = cause;
    err->help[0] = '\0';
    if (cause == EMFILE || cause == EFBIG)
        error_record_help(err, "see whether `ulimit -%c` is too low", cause == EMFILE ? 'n' : 'f');
}

void error_record_context(struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(err, err->message, format, arguments);
    va_end(arguments);
}

void error_record_help(struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->help, sizeof err->help, format, arguments);
    va_end(arguments);
}

void error_print(const struct error *err)
{
    message_note("error: %s", err->message);
    if (err->help[0])
        message_detail("help: %s", err->help);
}
