/* A checkpoint's note can be any bytes. One that is taken is the same once written again. */
#include <string.h>

#include "launch/snapshot/note.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    struct checkpoint_note note;
    struct checkpoint_note again;
    struct error err;

    if (!checkpoint_note_parse(&arena, (struct bytes){(const char *)data, size}, &note, &err))
        return 0;
    note.run = note.run ? note.run : "a run";
    checkpoint_note_write(&note, &first);
    fuzz_require(checkpoint_note_parse(&arena, buffer_bytes(&first), &again, &err));
    checkpoint_note_write(&again, &second);
    fuzz_require(strcmp(buffer_text(&first), buffer_text(&second)) == 0);
    fuzz_require(checkpoint_note_fits(&note, &again, false, &err));
    return 0;
}
