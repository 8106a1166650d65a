/* What the guest can change or call. */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "probe.h"

const char *touch_write(char *operands)
{
    const char *text = take_word(&operands);
    int fd = open(operands, O_WRONLY | O_CREAT | O_SYNC, 0600);
    const char *answer = outcome(fd >= 0 && write(fd, text, strlen(text)) > 0);

    if (fd >= 0)
        close(fd);
    return answer;
}

/* A socket's address is short, so it is named from its folder. */
static bool approach(char *path, struct sockaddr_un *address_out)
{
    *address_out = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address_out->sun_path, sizeof address_out->sun_path, "%s", basename(path));
    return chdir(dirname(path)) == 0;
}

const char *touch_listen(char *operands)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);

    return outcome(fd >= 0 && approach(operands, &address) &&
                   bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(fd, 1) == 0);
}

const char *touch_connect(char *operands)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);

    return outcome(fd >= 0 && approach(operands, &address) &&
                   connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
}

const char *touch_module(char *operands)
{
    (void)operands;
    return outcome(syscall(SYS_init_module, "", 0, "") == 0);
}
