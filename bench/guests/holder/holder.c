/* Each line of stdin is a number of MiB to write anew. It is answered with an empty line. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PAGES_PER_MIB 256
#define WORDS_PER_PAGE 512

static volatile uint64_t pages[1024 * PAGES_PER_MIB][WORDS_PER_PAGE];

int main(void)
{
    uint64_t noise = 1;
    char line[32];

    while (fgets(line, sizeof line, stdin)) {
        size_t count = strtoul(line, NULL, 10) * PAGES_PER_MIB;

        /* A third of each page is noise, so that it compresses as Python's heap does. */
        for (size_t page = 0; page < count && page < sizeof pages / sizeof *pages; page++) {
            for (size_t word = 0; word < WORDS_PER_PAGE / 3; word++) {
                noise ^= noise << 13;
                noise ^= noise >> 7;
                noise ^= noise << 17;
                pages[page][word] = noise;
            }
        }
        if (puts("") < 0 || fflush(stdout) != 0)
            return 1;
    }
    return 0;
}
