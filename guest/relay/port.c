/* Frames on the virtio-serial port. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "guest/relay/relay.h"

enum {
    FRAME_MAX = sizeof(struct link_header) + LINK_PAYLOAD_MAX,

    /* Data stops at the first mark. The rest holds a few small frames for every stream. */
    DATA_QUEUE_MAX = 2 * FRAME_MAX,
    QUEUE_MAX = 16 * FRAME_MAX,

    /* The driver hands over one page a call, but readv() calls it again and again. */
    PAGE = 4096,
    PAGES_PER_READ = 32,

    /* The port appears a moment after the kernel has started init. */
    OPEN_TRIES = 10000,
    OPEN_PAUSE_US = 1000,
};

static int port;
static struct link_greeting greeting;
static enum { GREETING, OPEN, CLOSED } state;

static char in[FRAME_MAX + PAGES_PER_READ * PAGE];
static size_t in_size;
static char out[QUEUE_MAX];
static size_t out_size;
static size_t response_at; /* while greeting: its place in `out`, from which on all is held back */

void port_open(const char *path)
{
    for (int tries = 0; (port = open(path, O_RDWR | O_NONBLOCK)) < 0 && tries < OPEN_TRIES; tries++)
        usleep(OPEN_PAUSE_US);
    relay_need(port >= 0, "open its port");
}

/* Room to write is asked for only while it is needed, or each write would bring an event. */
static void watch(void)
{
    static uint32_t watched;
    uint32_t wanted = state == OPEN ? EPOLLIN | (out_size > 0 ? EPOLLOUT : 0)
                                    : EPOLLIN | EPOLLOUT | EPOLLET; /* it may stay hung up */

    if (wanted != watched)
        relay_need(relay_watch(port, wanted, SOURCE_PORT, 0), "watch its port");
    watched = wanted;
}

/* Frames that are queued stay ahead of the greeting, so that it never lands inside one. */
void port_greet(void)
{
    if (state == GREETING)
        out_size = response_at;
    relay_need(out_size + FRAME_MAX <= QUEUE_MAX, "queue its greeting");
    memcpy(greeting.magic, LINK_MAGIC, sizeof greeting.magic);
    relay_need(getrandom(greeting.nonce, sizeof greeting.nonce, 0) > 0, "draw random bytes");
    memcpy(out + out_size, &greeting, sizeof greeting);
    response_at = out_size + sizeof greeting;
    out_size = response_at + LINK_NONCE_SIZE;
    in_size = 0;
    state = GREETING;
}

bool port_is_greeting(void)
{
    return state == GREETING;
}

bool port_is_open(void)
{
    return state != CLOSED;
}

/* Each of these two returns how many bytes it has used. */
static size_t find_answer(void)
{
    const size_t size = sizeof(struct link_answer);
    const char *found = memmem(in, in_size, &greeting, offsetof(struct link_greeting, features));

    if (!found || (size_t)(found - in) + size > in_size)
        return in_size > size ? in_size - size : 0;
    memcpy(out + response_at, found + offsetof(struct link_answer, challenge), LINK_NONCE_SIZE);
    state = OPEN;
    return (size_t)(found - in) + size;
}

static size_t pass_frames(size_t used, void (*handle)(const struct link_header *, const char *))
{
    struct link_header header;

    while (state == OPEN && in_size - used >= sizeof header) {
        memcpy(&header, in + used, sizeof header);

        /* Only a rollback breaks the frames, and SIGHUP is on its way. */
        if (header.size > LINK_PAYLOAD_MAX || header.type >= LINK_TYPE_COUNT)
            return in_size;
        if (in_size - used - sizeof header < header.size)
            break;
        handle(&header, in + used + sizeof header);
        used += sizeof header + header.size;
    }
    return used;
}

static ssize_t read_pages(void)
{
    struct iovec pages[PAGES_PER_READ];

    for (size_t i = 0; i < PAGES_PER_READ; i++)
        pages[i] = (struct iovec){in + in_size + i * PAGE, PAGE};
    ssize_t size = readv(port, pages, PAGES_PER_READ);
    in_size += size > 0 ? (size_t)size : 0;
    return size;
}

bool port_read(void (*handle)(const struct link_header *header, const char *payload))
{
    ssize_t size;

    do {
        size = read_pages();
        size_t used = pass_frames(state == GREETING ? find_answer() : 0, handle);
        in_size -= used;
        if (used > 0)
            memmove(in, in + used, in_size);
    } while (size > 0 && state == GREETING);

    /* The port also reads as ended before the host's side has been connected. */
    if (size == 0 && state == OPEN)
        state = CLOSED;
    return state != CLOSED;
}

char *port_reserve(void)
{
    return out_size < DATA_QUEUE_MAX ? out + out_size + sizeof(struct link_header) : NULL;
}

void port_commit(enum link_type type, uint16_t stream, size_t size)
{
    struct link_header header = {(uint16_t)type, stream, (uint32_t)size};

    memcpy(out + out_size, &header, sizeof header);
    out_size += state == CLOSED ? 0 : sizeof header + size;
}

void port_send(enum link_type type, uint16_t stream, const void *payload, size_t size)
{
    bool is_optional = type == LINK_LOOKUP || type == LINK_QUERY || type == LINK_REFUSED;

    if (is_optional && out_size > QUEUE_MAX / 4)
        return;
    relay_need(out_size + FRAME_MAX <= QUEUE_MAX, "queue a frame");
    if (size > 0)
        memcpy(out + out_size + sizeof(struct link_header), payload, size);
    port_commit(type, stream, size);
}

void port_send_destination(enum link_type type, uint16_t stream, const char *host, uint16_t number)
{
    char payload[sizeof number + LINK_NAME_MAX];
    size_t length = strnlen(host, LINK_NAME_MAX);

    memcpy(payload, &number, sizeof number);
    memcpy(payload + sizeof number, host, length);
    port_send(type, stream, payload, sizeof number + length);
}

void port_flush(void)
{
    size_t end = state == GREETING ? response_at : out_size;
    size_t done = 0;
    ssize_t size;

    while (done < end && (size = write(port, out + done, end - done)) > 0)
        done += (size_t)size;
    out_size -= done;
    response_at -= state == GREETING ? done : 0;
    if (done > 0)
        memmove(out, out + done, out_size);
    watch();
}
