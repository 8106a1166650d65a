/* Reading the headers and the dynamic section of an ELF file. */
#include "builder/root/elf.h"

#include <elf.h>
#include <string.h>

#include "builder/tree/content.h"

/* Real files have a dozen segments, and at most some hundreds of dynamic entries. */
#define SEGMENTS_MAX 128
#define DYNAMIC_ENTRIES_MAX 1024

struct elf_reader {
    struct arena *arena;
    const struct node *file;
    Elf64_Phdr segments[SEGMENTS_MAX];
    size_t segment_count;
};

/* What lies past the end of the file reads as zeros. */
static bool read_padded(const struct node *file, void *data, size_t size, uint64_t offset,
                        struct error *err)
{
    memset(data, 0, size);
    return offset >= file->size ||
           content_read_at(file, data, SMALLER(size, file->size - offset), offset, err);
}

static bool read_text(const struct elf_reader *reader, uint64_t offset, const char **text_out,
                      struct error *err)
{
    char text[TREE_PATH_MAX];

    if (!read_padded(reader->file, text, sizeof text, offset, err))
        return false;
    *text_out = arena_copy(reader->arena, text, strnlen(text, sizeof text));
    return true;
}

static uint64_t offset_of_address(const struct elf_reader *reader, uint64_t address)
{
    for (size_t i = 0; i < reader->segment_count; i++) {
        const Elf64_Phdr *segment = &reader->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment->p_offset + (address - segment->p_vaddr);
    }
    return reader->file->size;
}

/* Where the text of an entry with TAG belongs, or NULL if it has none. */
static const char **slot_for(struct arena *arena, struct elf *elf, Elf64_Sxword tag)
{
    switch (tag) {
    case DT_NEEDED:
        return list_push(arena, &elf->needed);
    case DT_SONAME:
        return &elf->soname;
    case DT_RPATH:
        return &elf->rpath;
    case DT_RUNPATH:
        return &elf->runpath;
    default:
        return NULL;
    }
}

static bool read_dynamic(const struct elf_reader *reader, const Elf64_Phdr *segment,
                         struct elf *elf, struct error *err)
{
    Elf64_Dyn entries[DYNAMIC_ENTRIES_MAX];
    size_t count = SMALLER(segment->p_filesz / sizeof entries[0], COUNT_OF(entries));
    uint64_t texts = reader->file->size;

    if (!read_padded(reader->file, entries, count * sizeof entries[0], segment->p_offset, err))
        return false;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == DT_STRTAB)
            texts = offset_of_address(reader, entries[i].d_un.d_ptr);
        if (entries[i].d_tag == DT_FLAGS_1 && (entries[i].d_un.d_val & DF_1_PIE))
            elf->is_program = true;
    }
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        const char **slot = slot_for(reader->arena, elf, entries[i].d_tag);
        if (slot && !read_text(reader, texts + entries[i].d_un.d_val, slot, err))
            return false;
    }
    return true;
}

static const Elf64_Phdr *find_segment(const struct elf_reader *reader, Elf64_Word type)
{
    for (size_t i = 0; i < reader->segment_count; i++)
        if (reader->segments[i].p_type == type)
            return &reader->segments[i];
    return NULL;
}

bool elf_read(struct arena *arena, const struct node *file, struct elf *elf_out, struct error *err)
{
    struct elf_reader reader = {.arena = arena, .file = file};
    Elf64_Ehdr header;

    *elf_out = (struct elf){0};
    if (!read_padded(file, &header, sizeof header, 0, err))
        return false;
    elf_out->is_elf = memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    elf_out->is_native =
        elf_out->is_elf && header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
    if (!elf_out->is_native)
        return true;

    reader.segment_count = SMALLER(header.e_phnum, SEGMENTS_MAX);
    if (!read_padded(file, reader.segments, reader.segment_count * sizeof reader.segments[0],
                     header.e_phoff, err))
        return false;

    const Elf64_Phdr *interpreter = find_segment(&reader, PT_INTERP);
    const Elf64_Phdr *dynamic = find_segment(&reader, PT_DYNAMIC);
    if ((interpreter && !read_text(&reader, interpreter->p_offset, &elf_out->interpreter, err)) ||
        (dynamic && !read_dynamic(&reader, dynamic, elf_out, err)))
        return false;
    elf_out->is_program |= header.e_type == ET_EXEC || (interpreter && !elf_out->soname);
    elf_out->is_shared = header.e_type == ET_DYN && !elf_out->is_program;
    return true;
}
