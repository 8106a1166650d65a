/* Greets the world, and again for each byte of stdin. */
#include <stdio.h>

int main(void)
{
    do {
        if (puts("Hello, world!") < 0 || fflush(stdout) != 0)
            return 1;
    } while (getchar() != EOF);
    return 0;
}
