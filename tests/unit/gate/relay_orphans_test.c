/* The relay tells a closed socket from a half-closed one, in either family, on this kernel. */
#include <unistd.h>

/* The relay is in no library. */
#include "guest/relay/orphans.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/support/unit.h"

static struct relay_ends wanted;
static bool was_found;

static void note_if_wanted(const struct relay_ends *ends)
{
    was_found |= memcmp(ends, &wanted, sizeof wanted) == 0;
}

static bool is_orphan(void)
{
    was_found = false;
    orphans_list(note_if_wanted);
    return was_found;
}

static void check_family(int family)
{
    struct sockaddr_in own = relay_address(INADDR_LOOPBACK + 1, 0);
    struct sockaddr_in program = {0};
    socklen_t size = sizeof own;
    int client = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (client < 0)
        skip();
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&own, size), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&own, &size), 0);

    struct sockaddr_in6 mapped = {
        .sin6_family = AF_INET6,
        .sin6_port = own.sin_port,
        .sin6_addr.s6_addr32 = {0, 0, htonl(0xffff), own.sin_addr.s_addr}};
    assert_int_equal(family == AF_INET ? connect(client, (struct sockaddr *)&own, sizeof own)
                                       : connect(client, (struct sockaddr *)&mapped, sizeof mapped),
                     0);
    int server = accept4(listener, (struct sockaddr *)&program, &size, SOCK_CLOEXEC);
    wanted = (struct relay_ends){program.sin_addr.s_addr, own.sin_addr.s_addr, program.sin_port,
                                 own.sin_port};

    assert_int_equal(shutdown(client, SHUT_WR), 0);
    assert_false(is_orphan());
    close(client);

    /* A listing can skip a line while other sockets come and go. The relay looks again too. */
    for (int tries = 0; tries < 10 && !is_orphan(); tries++)
        continue;
    assert_true(was_found);
    close(server);
    close(listener);
}

TEST(an_ipv4_socket)
{
    check_family(AF_INET);
}

TEST(an_ipv6_socket_with_a_mapped_address)
{
    check_family(AF_INET6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ipv4_socket),
        cmocka_unit_test(an_ipv6_socket_with_a_mapped_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
