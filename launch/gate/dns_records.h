/* SRV and TXT records, from a name server's answer into the form of LINK_RECORDS. */
#pragma once

/* What replaces the functions for SRV and TXT records is not in Debian 12's version. */
#define CARES_NO_DEPRECATED
#include <ares.h>

#include "launch/gate/host.h"

/* Returns a status of c-ares. After a failure OUT, which starts empty, is empty. */
int dns_records_read(enum link_dns_type type, const unsigned char *answer, int size,
                     struct buffer *out);
