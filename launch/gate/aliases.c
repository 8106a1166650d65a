/* Public addresses for a relay of version 1. */
#include "launch/gate/aliases.h"

#include <stdio.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"

const char *aliases_add(struct aliases *aliases, const struct host_name *name)
{
    struct digest digest = digest_of(bytes_of_text(name->s));
    char address[sizeof aliases->items->address];

    snprintf(address, sizeof address, "%u.%u.%u.%u", LINK_PUBLIC_NETWORK >> 24, digest.bytes[0],
             digest.bytes[1], digest.bytes[2]);
    for (size_t i = 0; i < aliases->count; i++)
        if (text_equal(aliases->items[i].address, address))
            return text_equal(aliases->items[i].name.s, name->s) ? aliases->items[i].address
                                                                 : name->s;
    if (aliases->count == ALIASES_MAX)
        return name->s;
    aliases->items[aliases->count].name = *name;
    return memcpy(aliases->items[aliases->count++].address, address, sizeof address);
}

void aliases_translate(const struct aliases *aliases, struct host_name *host)
{
    for (size_t i = 0; i < aliases->count; i++)
        if (text_equal(aliases->items[i].address, host->s))
            *host = aliases->items[i].name;
}
