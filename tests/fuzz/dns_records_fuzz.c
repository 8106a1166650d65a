/* Whatever a name server answers, the records for the guest are whole, and fit in a frame. */
#include "base/cursor.h"
#include "launch/gate/dns_records.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const enum link_dns_type types[] = {LINK_DNS_SRV, LINK_DNS_TXT};

    for (size_t i = 0; i < COUNT_OF(types) && size <= UINT16_MAX; i++) {
        AUTO_BUFFER struct buffer records = {0};
        int status = dns_records_read(types[i], data, (int)size, &records);
        struct cursor cursor = cursor_over(buffer_bytes(&records));

        while (cursor.rest.size > 0 && !cursor.overrun)
            cursor_take(&cursor, cursor_little_endian(&cursor, 2));
        fuzz_require(!cursor.overrun && records.size < LINK_PAYLOAD_MAX / 2);
        fuzz_require(status == ARES_SUCCESS || records.size == 0);
    }
    return 0;
}
