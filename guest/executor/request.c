/* Reads the parts of a request. */
#include <stdlib.h>
#include <string.h>

#include "guest/executor/executor.h"

static void read_terminal(char *text, struct call_request *request)
{
    request->has_terminal = true;
    request->terminal.rows = (uint16_t)strtoul(text, &text, 10);
    request->terminal.columns = (uint16_t)strtoul(text, NULL, 10);
}

bool request_read(enum call_frame verb, char *parts, size_t size, struct call_request *request)
{
    size_t count = 0, arguments = 0, variables = 0;

    *request = (struct call_request){.verb = verb};
    if (size == 0 || parts[size - 1] != '\0')
        return false;
    for (char *part = parts; part < parts + size; part += strlen(part) + 1)
        count++;
    request->arguments = calloc(2 * (count + 1), sizeof(char *));
    if (!request->arguments)
        return false;
    request->variables = request->arguments + count + 1;

    for (char *part = parts; part < parts + size; part += strlen(part) + 1) {
        if (*part == CALL_ARGUMENT)
            request->arguments[arguments++] = part + 1;
        else if (*part == CALL_VARIABLE)
            request->variables[variables++] = part + 1;
        else if (*part == CALL_FOLDER)
            request->folder = part + 1;
        else if (*part == CALL_HAS_INPUT)
            request->has_input = true;
        else if (*part == CALL_TERMINAL && verb == CALL_EXEC)
            read_terminal(part + 1, request);
        else
            return false;
    }
    return verb == CALL_EXEC ? arguments > 0 : arguments == (verb == CALL_UNPACK ? 2 : 1);
}

void request_free(struct call_request *request)
{
    free((void *)request->arguments);
}
