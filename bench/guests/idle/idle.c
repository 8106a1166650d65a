/* Greets the world, and waits to be ended. */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    return puts("Hello, world!") < 0 || fflush(stdout) != 0 || pause();
}
