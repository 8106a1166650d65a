/* The probe's PVH entry. It maps the first 8 GiB as they are, and calls probe() in long mode. */
#define LARGE_PAGES 4096
#define PRESENT_AND_WRITABLE 0x3
#define LARGE 0x80

    .section .note.pvh, "a", @note
    .long 4, 8, 18
    .asciz "Xen"
    .quad entry

    .text
    .code32
    .globl entry
entry:
    movl $top_table + PRESENT_AND_WRITABLE + 4096, top_table
    xor %ecx, %ecx
1:  mov %ecx, %eax
    shl $12, %eax
    add $large_pages + PRESENT_AND_WRITABLE, %eax
    mov %eax, top_table + 4096(, %ecx, 8)
    inc %ecx
    cmp $LARGE_PAGES / 512, %ecx
    jb 1b

    xor %ecx, %ecx
2:  mov $1 << 21, %eax
    mul %ecx
    or $PRESENT_AND_WRITABLE | LARGE, %eax
    mov %eax, large_pages(, %ecx, 8)
    mov %edx, large_pages + 4(, %ecx, 8)
    inc %ecx
    cmp $LARGE_PAGES, %ecx
    jb 2b

    mov $top_table, %eax
    mov %eax, %cr3
    mov $1 << 5, %eax /* PAE */
    mov %eax, %cr4
    mov $0xc0000080, %ecx /* EFER */
    rdmsr
    bts $8, %eax /* long mode */
    wrmsr
    mov %cr0, %eax
    bts $31, %eax /* paging */
    mov %eax, %cr0
    lgdt segments
    ljmp $8, $3f

    .code64
3:  mov $stack_end, %esp
    mov %ebx, %edi
    mov $trial, %esi
    call probe

    /* With no handler for it, this resets the machine. */
    lidt no_handlers
    ud2

    .data
    .balign 8
segments: /* the unused first entry describes the table */
    .word 15
    .long segments
    .word 0
    .quad 0x00af9b000000ffff
no_handlers:
    .fill 10
trial:
    .asciz TRIAL

    .bss
    .balign 4096
top_table:
    .skip 2 * 4096
    .globl large_pages
large_pages:
    .skip LARGE_PAGES * 8
    .skip 16384
stack_end:
