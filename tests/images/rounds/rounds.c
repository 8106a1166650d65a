/*
 * usage: rounds [timer|byte|echo|write|page]
 *
 * A load that shows what a snapshot loses. It runs a timer on each processor, checks a disk and its
 * memory against each other, copies stdin to stderr, and reports on stdout in numbered records.
 * With an argument it loses one such thing itself after the first checkpoint, as a control.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define PROCESSORS 2
#define TICK_NANOSECONDS 50000000
#define RECORD_SIZE 1024 /* below PIPE_BUF, so that a record is written whole */
#define ECHO_SIZE 512    /* with each record */
#define PAGE_BYTES 4096
#define PAGE_WORDS (PAGE_BYTES / sizeof(uint64_t))
#define DISK_PAGES 4
#define LEDGER_PAGES 64

struct page {
    _Alignas(PAGE_BYTES) uint64_t words[PAGE_WORDS];
};

static const char *planned_loss = "";
static atomic_ulong ticks[PROCESSORS];
static atomic_ulong writes;
static atomic_ulong epoch; /* rises when init sets the clock, as it does after each snapshot */

static void need(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "\nrounds: %s\n", otherwise);
        _exit(1);
    }
}

static bool loses(const char *thing)
{
    static atomic_flag has_lost = ATOMIC_FLAG_INIT;

    return epoch > 0 && strcmp(planned_loss, thing) == 0 && !atomic_flag_test_and_set(&has_lost);
}

static void pin(size_t processor)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(processor, &set);
    need(sched_setaffinity(0, sizeof set, &set) == 0, "a processor is missing");
}

static int start_timer(int clock, int flags, struct itimerspec when)
{
    int timer = timerfd_create(clock, flags ? TFD_NONBLOCK : 0);

    need(timerfd_settime(timer, flags, &when, NULL) == 0, "can't set a timer");
    return timer;
}

static void *tick(void *counter)
{
    atomic_ulong *count = counter;
    struct timespec period = {.tv_nsec = TICK_NANOSECONDS};
    struct timespec last = {0};
    struct timespec now;
    uint64_t expired;

    pin((size_t)(count - ticks));
    for (int timer = start_timer(CLOCK_MONOTONIC, 0, (struct itimerspec){period, period});
         !loses("timer"); last = now) {
        need(read(timer, &expired, sizeof expired) == sizeof expired, "a wait was cut short");
        clock_gettime(CLOCK_MONOTONIC, &now);
        need(now.tv_sec > last.tv_sec || (now.tv_sec == last.tv_sec && now.tv_nsec > last.tv_nsec),
             "the monotonic clock went back, or stood still");
        ++*count;
    }
    return NULL;
}

/* Write number N goes to page N of a ring. This is the last one that a page got, or 0. */
static uint64_t last_write(size_t page, size_t pages, uint64_t newest)
{
    return newest < page ? 0 : newest - (newest - page) % pages;
}

static uint64_t word_of(uint64_t number, size_t word)
{
    return number * (2 * word + 1);
}

static void fill(struct page *page, uint64_t number)
{
    for (size_t i = 0; i < PAGE_WORDS; i++)
        page->words[i] = word_of(number, i);
}

static bool ring_is_at(const struct page *ring, size_t pages, uint64_t newest, size_t stride)
{
    for (size_t page = 0; page < pages; page++) {
        uint64_t number = last_write(page, pages, newest);
        for (size_t i = 0; i < PAGE_WORDS; i += stride)
            if (ring[page].words[i] != word_of(number, i))
                return false;
    }
    return true;
}

/* Only the processor writes to the ledger, and only the disk's device to the copies. */
static void *write_and_check(void *unused)
{
    static struct page ledger[LEDGER_PAGES];
    static struct page copies[2][DISK_PAGES];
    int disk = open("/disk/ring", O_RDWR | O_CREAT | O_TRUNC | O_DIRECT, 0600);

    need(write(disk, copies[0], sizeof copies[0]) == sizeof copies[0] && fsync(disk) == 0,
         "can't make a file on the volume");
    for (uint64_t number = 1;; writes = number++) {
        struct page *page = &ledger[number % LEDGER_PAGES];
        struct page *copy = copies[number % 2];
        off_t offset = (off_t)(number % DISK_PAGES * PAGE_BYTES);

        if (!loses("page"))
            fill(page, number);
        need(ring_is_at(ledger, LEDGER_PAGES, number, PAGE_WORDS - 1), "memory lost a write");
        need(loses("write") || pwrite(disk, page, PAGE_BYTES, offset) == PAGE_BYTES,
             "a write failed");
        need(pread(disk, copy, sizeof copies[0], 0) == sizeof copies[0], "a read failed");
        need(ring_is_at(copy, DISK_PAGES, number, 1), "the disk lost a write");
        need(ring_is_at(copies[(number - 1) % 2], DISK_PAGES, number - 1, 1),
             "memory lost what was read from the disk");
    }
    return unused;
}

/* Returns whether stdin goes on. */
static bool echo(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char bytes[ECHO_SIZE];

    if (poll(&input, 1, 0) == 0)
        return true;
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    need(count >= 0, "can't read stdin");
    if (count == 0)
        return false;
    count -= loses("echo");
    need(write(STDERR_FILENO, bytes, (size_t)count) == count, "can't write to stderr");
    return true;
}

static void report(unsigned long number)
{
    char record[RECORD_SIZE];
    size_t size = sizeof record - loses("byte");
    int length = snprintf(record, sizeof record, "%lu %lu %lu %lu %lu ", number, epoch + 0,
                          ticks[0] + 0, ticks[1] + 0, writes + 0);

    for (size_t i = (size_t)length; i < sizeof record; i++)
        record[i] = (char)(number + i);
    need(write(STDOUT_FILENO, record, size) == (ssize_t)size, "can't write to stdout");
}

int main(int count, char **arguments)
{
    struct itimerspec never = {.it_value.tv_sec = UINT32_MAX};
    int clock_watch =
        start_timer(CLOCK_REALTIME, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, never);
    pthread_t thread;
    uint64_t expired;

    if (count > 1)
        planned_loss = arguments[1];
    /* The load stays on the first processor, so that only its own timer wakes the second. */
    pin(0);
    for (size_t i = 0; i < PROCESSORS; i++)
        need(pthread_create(&thread, NULL, tick, &ticks[i]) == 0, "can't start a thread");
    need(pthread_create(&thread, NULL, write_and_check, NULL) == 0, "can't start a thread");

    for (unsigned long number = 0; echo(); number++) {
        if (read(clock_watch, &expired, sizeof expired) < 0 && errno == ECANCELED)
            epoch++;
        report(number);
        need(nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL) == 0,
             "a sleep was cut short");
    }
    return 0;
}
