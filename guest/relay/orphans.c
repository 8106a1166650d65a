/* Finds sockets that a program has closed. On the wire, that looks the same as a half-close. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guest/relay/relay.h"

enum { ADDRESS_DIGITS = 8, LINE_SIZE = 256 };

/* The columns of /proc/net/tcp that matter. */
enum { COLUMN_LOCAL = 1, COLUMN_REMOTE = 2, COLUMN_INODE = 9, COLUMN_COUNT };

/* TEXT is ADDRESS:PORT in hexadecimal. An IPv6 socket has its IPv4 address in the last digits. */
static bool parse_end(const char *text, uint32_t *address_out, uint16_t *port_out)
{
    const char *colon = strchr(text, ':');

    if (!colon || colon - text < ADDRESS_DIGITS)
        return false;
    *address_out = (uint32_t)strtoul(colon - ADDRESS_DIGITS, NULL, 16);
    *port_out = htons((uint16_t)strtoul(colon + 1, NULL, 16));
    return true;
}

static bool parse_orphan(char *line, struct relay_ends *ends)
{
    const char *columns[COLUMN_COUNT];

    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        columns[i] = strtok(i == 0 ? line : NULL, " \n");
        if (!columns[i])
            return false;
    }
    return strcmp(columns[COLUMN_INODE], "0") == 0 &&
           parse_end(columns[COLUMN_LOCAL], &ends->program_address, &ends->program_port) &&
           parse_end(columns[COLUMN_REMOTE], &ends->relay_address, &ends->relay_port);
}

void orphans_list(void (*found)(const struct relay_ends *ends))
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    struct relay_ends ends;
    char line[LINE_SIZE];

    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++) {
        FILE *table = fopen(tables[i], "r");

        if (!table)
            continue;
        while (fgets(line, sizeof line, table))
            if (parse_orphan(line, &ends))
                found(&ends);
        fclose(table);
    }
}
