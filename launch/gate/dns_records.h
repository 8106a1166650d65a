/* SRV and TXT records, from a name server's answer into the form of LINK_RECORDS. */
#pragma once

#include "launch/gate/resolver.h"

/* Returns a status of c-ares. After a failure OUT, which starts empty, is empty. */
int dns_records_read(enum link_dns_type type, const unsigned char *answer, int size,
                     struct buffer *out);
