/*
 * What a gate is given: its setup and a permit, and the file that it shares with other gates. No
 * setup makes a grant active that is gone, and no bytes in that file lift a cap or stall for long.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/gate/instructions.h"
#include "launch/gate/protocol.h"
#include "launch/gate/setup.h"
#include "tests/support/scratch.h"

/* This takes the place of the C library's, so that no input reaches a network. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int socket(int family, int type, int protocol)
{
    (void)family, (void)type, (void)protocol;
    errno = EACCES;
    return -1;
}

static void read_as_shares(struct bytes bytes)
{
    const uint64_t now = 1000000000;
    const uint64_t cap = 10;
    uint64_t stored = 0;

    memcpy(&stored, bytes.data, SMALLER(bytes.size, sizeof stored));
    meter_bucket bucket = stored;
    struct meter meter = {&bucket, cap, 1000};

    fuzz_require(meter_available(&meter, now) <= cap);
    fuzz_require(meter_ready_at(&meter, 1, now) - now <= 3 * meter.period_ms * 1000);
    meter_charge(&meter, cap, now);
    fuzz_require(meter_available(&meter, now) == 0);
}

static void check_permit(struct gate *gate, struct bytes document)
{
    const cJSON *permit = NULL;
    struct error err;

    fuzz_require(json_parse(&gate->arena, document, &permit, &err));
    LIST_EACH (grant, &gate->plan.grants)
        JSON_EACH (name, json_get(permit, "gone"))
            fuzz_require(!text_equal(name->valuestring, grant->name) ||
                         !(gate->rules.active & GRANT_BIT(gate_index_of(gate, grant))));
}

static void release(struct gate *gate)
{
    if (gate->shares.table)
        munmap(gate->shares.table, (size_t)lseek(GATE_SHARES_FD, 0, SEEK_END));
    fd_close(&gate->epoll);
    resolver_stop(&gate->resolver);
    SSL_CTX_free(gate->tls.toward_guest);
    SSL_CTX_free(gate->tls.toward_server);
    rules_free(&gate->rules);
    arena_free(&gate->arena);
}

/* Before libFuzzer opens anything, while the number is still free. */
__attribute__((constructor)) static void provide_shares(void)
{
    fuzz_require(dup2(memfd_create("shares", 0), GATE_SHARES_FD) == GATE_SHARES_FD);
    /* The trust store is OpenSSL's to parse, and takes it long. */
    setenv("SSL_CERT_FILE", "/nonexistent", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct gate gate;
    struct bytes input = {(const char *)data, size};
    struct error err;

    gate = (struct gate){.epoll = -1};
    if (setup_gate(&gate, input, &err))
        check_permit(&gate, input);
    release(&gate);
    read_as_shares(input);
    return 0;
}
