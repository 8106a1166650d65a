/* One segment where Linux would lie, and the note that names the entry. */
ENTRY(entry)
PHDRS { all PT_LOAD; note PT_NOTE; }
SECTIONS {
    . = 0x1000000;
    .text : { *(.text*) *(.rodata*) *(.data*) } :all
    .note : { *(.note.pvh) } :all :note
    .bss : { *(.bss*) } :all
    /DISCARD/ : { *(*) }
}
