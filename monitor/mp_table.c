/* The table of Intel's MultiProcessor Specification 1.4, chapter 4. */
#include <string.h>

#include "monitor/boot.h"
#include "monitor/protocol.h"

#define TABLE_ADDRESS 0xf0000 /* one of the three places where a kernel looks */
#define LOCAL_APIC_ADDRESS 0xfee00000
#define IO_APIC_ADDRESS 0xfec00000
#define REVISION 4
#define ISA_LINES 16
#define ALL_APICS 0xff

enum { ENTRY_PROCESSOR, ENTRY_BUS, ENTRY_IO_APIC, ENTRY_IO_LINE, ENTRY_LOCAL_LINE };
enum { LINE_VECTORED, LINE_NMI, LINE_FROM_PIC = 3 };
enum { IS_ENABLED = 1, IS_FIRST = 2 };

struct mp_table {
    struct {
        char signature[4];
        uint32_t address;
        uint8_t paragraphs, revision, checksum, features[5];
    } pointer;
    struct {
        char signature[4];
        uint16_t size;
        uint8_t revision, checksum;
        char maker[8], product[12];
        uint32_t makers_table;
        uint16_t makers_size, count;
        uint32_t local_apic, extension;
    } header;
    uint8_t entries[MACHINE_CPUS_MAX * 20 + (2 + ISA_LINES + 2) * 8];
};

static void add(struct mp_table *table, const uint8_t *entry, size_t size)
{
    memcpy(table->entries + (table->header.size - sizeof table->header), entry, size);
    table->header.size += (uint16_t)size;
    table->header.count++;
}

/* What makes the bytes add up to zero. */
static uint8_t checksum(const struct mp_table *table, size_t offset, size_t size)
{
    uint8_t sum = 0;

    for (size_t i = 0; i < size; i++)
        sum -= ((const uint8_t *)table)[offset + i];
    return sum;
}

bool mp_table_write(struct memory *memory, unsigned cpus, struct error *err)
{
    const uint8_t local_version = 0x14, io_version = 0x11, io_id = (uint8_t)cpus;
    struct mp_table table = {
        .pointer =
            {{'_', 'M', 'P', '_'}, TABLE_ADDRESS + sizeof table.pointer, 1, REVISION, 0, {0}},
        .header = {{'P', 'C', 'M', 'P'},
                   sizeof table.header,
                   REVISION,
                   .maker = "hutch",
                   .product = "microVM",
                   .local_apic = LOCAL_APIC_ADDRESS},
    };

    for (uint8_t id = 0; id < io_id; id++)
        add(&table,
            (uint8_t[20]){ENTRY_PROCESSOR, id, local_version,
                          id ? IS_ENABLED : IS_ENABLED | IS_FIRST},
            20);
    add(&table, (uint8_t[]){ENTRY_BUS, 0, 'I', 'S', 'A', ' ', ' ', ' '}, 8);
    add(&table,
        (uint8_t[]){ENTRY_IO_APIC, io_id, io_version, IS_ENABLED, 0, 0,
                    IO_APIC_ADDRESS >> 16 & 0xff, IO_APIC_ADDRESS >> 24},
        8);
    for (uint8_t line = 0; line < ISA_LINES; line++)
        add(&table, (uint8_t[]){ENTRY_IO_LINE, LINE_VECTORED, 0, 0, 0, line, io_id, line}, 8);
    add(&table, (uint8_t[]){ENTRY_LOCAL_LINE, LINE_FROM_PIC, 0, 0, 0, 0, 0, 0}, 8);
    add(&table, (uint8_t[]){ENTRY_LOCAL_LINE, LINE_NMI, 0, 0, 0, 0, ALL_APICS, 1}, 8);
    table.header.checksum = checksum(&table, sizeof table.pointer, table.header.size);
    table.pointer.checksum = checksum(&table, 0, sizeof table.pointer);
    return memory_write(memory, TABLE_ADDRESS, &table, sizeof table, err);
}
