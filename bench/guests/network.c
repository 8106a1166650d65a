/*
 * Both ends of the network benchmark: `serve` on the host, and the client in a guest. As process 1
 * the client first brings up QEMU's user networking. Each line of its stdin names a load and its
 * milliseconds, and is answered with the units of work that were done and their microseconds.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SERVER "192.0.2.10"

enum {
    PLAIN_PORT = 8080,
    INSPECTED_PORT = 8081,
    BULK_SIZE = 4 << 20,
    SMALL_SIZE = 1024,
    CROWD = 32,
};

static _Thread_local char block[64 * 1024];

static void need(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static struct sockaddr address_of(const char *text, uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {inet_addr(text)}, {0}};
    struct sockaddr any;

    memcpy(&any, &address, sizeof any);
    return any;
}

static void send_message(int fd, const char *first_line, size_t size)
{
    size_t left =
        size + (size_t)sprintf(block, "%s\r\nHost: " SERVER "\r\nContent-Length: %zu\r\n\r\n",
                               first_line, size);

    while (left > 0) {
        ssize_t sent = write(fd, block, left < sizeof block ? left : sizeof block);
        need(sent > 0, "write");
        left -= (size_t)sent;
    }
}

/* Returns the number in a request's path, 0 for a reply, or -1 at the end. */
static long receive_message(int fd)
{
    ssize_t size = read(fd, block, sizeof block - 1);

    if (size <= 0)
        return -1;
    block[size] = '\0';
    const char *body = strstr(block, "\r\n\r\n");
    const char *length = strstr(block, "Content-Length: ");
    need(body && length, "a head came in pieces");
    long wanted = block[0] == 'P' ? strtol(strchr(block, '/') + 1, NULL, 10) : 0;
    long left = strtol(strchr(length, ' '), NULL, 10) - (block + size - body - 4);
    for (; left > 0; left -= size)
        need((size = read(fd, block, sizeof block)) > 0, "read");
    return wanted;
}

static void *answer(void *listener)
{
    for (int fd; (fd = accept(*(int *)listener, NULL, NULL)) >= 0; close(fd))
        for (long wanted; (wanted = receive_message(fd)) >= 0;)
            send_message(fd, "HTTP/1.1 200 OK", (size_t)wanted);
    return NULL;
}

static int new_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    need(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "socket");
    return fd;
}

static void serve(uint16_t port, int *listener)
{
    struct sockaddr local = address_of(SERVER, port);
    pthread_t thread;

    *listener = new_socket();
    need(bind(*listener, &local, sizeof local) == 0 && listen(*listener, 1024) == 0, "listen");
    for (int i = 0; i < 2 * CROWD; i++)
        need(pthread_create(&thread, NULL, answer, listener) == 0, "pthread_create");
}

static int connect_to(uint16_t port)
{
    struct sockaddr remote = address_of(SERVER, port);
    int fd = new_socket();

    need(connect(fd, &remote, sizeof remote) == 0, "connect");
    return fd;
}

static const struct network_load {
    const char *name;
    size_t sent, received;
    int connections;
    uint16_t port;
    bool reconnects;
} loads[] = {
    {"download", 0, BULK_SIZE, 1, PLAIN_PORT, false},
    {"upload", BULK_SIZE, 0, 1, PLAIN_PORT, false},
    {"requests", 0, SMALL_SIZE, 1, PLAIN_PORT, false},
    {"requests_32", 0, SMALL_SIZE, CROWD, PLAIN_PORT, false},
    {"connections", 0, SMALL_SIZE, 1, PLAIN_PORT, true},
    {"download_inspected", 0, BULK_SIZE, 1, INSPECTED_PORT, false},
    {"requests_inspected", 0, SMALL_SIZE, 1, INSPECTED_PORT, false},
};

/* Returns the units of work: MiB for a bulk load, and else exchanges. */
static long work(const struct network_load *load, int *fds, uint64_t until)
{
    long count = 0;
    char line[64];

    snprintf(line, sizeof line, "POST /%zu HTTP/1.1", load->received);
    while (clock_microseconds() < until) {
        for (int i = 0; i < load->connections; i++)
            send_message(fds[i], line, load->sent);
        for (int i = 0; i < load->connections; i++) {
            count++;
            need(receive_message(fds[i]) == 0, "no reply");
            if (load->reconnects && close(fds[i]) == 0)
                fds[i] = connect_to(load->port);
        }
    }
    return count * (load->sent + load->received == BULK_SIZE ? BULK_SIZE >> 20 : 1);
}

static void measure(const struct network_load *load, uint64_t milliseconds)
{
    int fds[CROWD];

    for (int i = 0; i < load->connections; i++)
        fds[i] = connect_to(load->port);

    uint64_t started = clock_microseconds();
    long count = work(load, fds, started + 1000 * milliseconds);
    uint64_t took = clock_microseconds() - started;

    for (int i = 0; i < load->connections; i++)
        close(fds[i]);
    dprintf(STDOUT_FILENO, "done %ld %" PRIu64 "\n", count, took);
}

static void bring_up_network(void)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq address = {.ifr_name = "eth0", .ifr_addr = address_of("10.0.2.15", 0)};
    struct ifreq flags = {.ifr_name = "eth0", .ifr_flags = IFF_UP};
    struct rtentry route = {.rt_dst = address_of("0.0.0.0", 0),
                            .rt_genmask = address_of("0.0.0.0", 0),
                            .rt_gateway = address_of("10.0.2.2", 0),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    glob_t modules = {0};

    glob("/*.ko", 0, NULL, &modules);
    for (size_t i = 0; i < modules.gl_pathc; i++)
        need(syscall(SYS_finit_module, open(modules.gl_pathv[i], O_RDONLY), "", 0) == 0, "module");
    need(ioctl(fd, SIOCSIFADDR, &address) == 0 && ioctl(fd, SIOCSIFFLAGS, &flags) == 0 &&
             ioctl(fd, SIOCADDRT, &route) == 0,
         "eth0");
}

int main(int argc, char **argv)
{
    static int listeners[2];

    if (argc == 2 && strcmp(argv[1], "serve") == 0) {
        serve(PLAIN_PORT, &listeners[0]);
        serve(INSPECTED_PORT, &listeners[1]);
        return pause();
    }
    if (getpid() == 1)
        bring_up_network();
    dprintf(STDOUT_FILENO, "done 0 0\n");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        const char *name = strsep(&rest, " ");

        for (size_t i = 0; rest && i < sizeof loads / sizeof loads[0]; i++)
            if (strcmp(name, loads[i].name) == 0)
                measure(&loads[i], strtoul(rest, NULL, 10));
    }
    return 0;
}
