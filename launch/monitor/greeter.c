/* The greeter's five instructions, in an ELF file. */
#include "launch/monitor/greeter.h"

#include <elf.h>
#include <stddef.h>

#define LOAD_ADDRESS 0x1000000 /* as for Linux */
#define NOTE_PVH_ENTRY 18

struct greeter_file {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    struct {
        Elf64_Nhdr header;
        char owner[4];
        uint64_t entry;
    } note;
    uint8_t code[16];
};

static const struct greeter_file file = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_EXEC,
               .e_machine = EM_X86_64,
               .e_version = EV_CURRENT,
               .e_entry = LOAD_ADDRESS,
               .e_phoff = offsetof(struct greeter_file, segments),
               .e_ehsize = sizeof file.header,
               .e_phentsize = sizeof file.segments[0],
               .e_phnum = 2},
    .segments = {{.p_type = PT_LOAD,
                  .p_flags = PF_R | PF_X,
                  .p_offset = offsetof(struct greeter_file, code),
                  .p_paddr = LOAD_ADDRESS,
                  .p_filesz = sizeof file.code,
                  .p_memsz = sizeof file.code},
                 {.p_type = PT_NOTE,
                  .p_offset = offsetof(struct greeter_file, note),
                  .p_filesz = sizeof file.note,
                  .p_memsz = sizeof file.note,
                  .p_align = 4}},
    .note = {{sizeof file.note.owner, sizeof file.note.entry, NOTE_PVH_ENTRY}, "Xen", LOAD_ADDRESS},
    /* mov edx, 0x3f8 (the serial port); mov al, GREETER_BYTE; out dx, al; hlt; jmp back to hlt */
    .code = {0xba, 0xf8, 0x03, 0x00, 0x00, 0xb0, GREETER_BYTE, 0xee, 0xf4, 0xeb, 0xfd},
};

struct bytes greeter_kernel(void)
{
    return (struct bytes){(const char *)&file, sizeof file};
}
