/* A launcher's secret reaches the key of its checkpoints, and not the text that they store. */
#include <sys/mman.h>

#include "base/file.h"
#include "launch/snapshot/order.h"
#include "tests/support/unit.h"

#define IMAGE "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
#define SECRET "2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae"
#define BLANK "0000000000000000000000000000000000000000000000000000000000000000"
#define ORDER(secret) \
    "{\"image\":\"sha256:" IMAGE "\",\"secret\":\"sha256:" secret "\"," \
    "\"limits\":{\"millicpus\":1000,\"memory\":33554432,\"scratch\":8388608}}"

TEST(the_secret_is_taken_and_blanked)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = memfd_create("order", MFD_CLOEXEC);
    struct order order;
    struct error err;

    assert_succeeds(fd_write(fd, ORDER(SECRET), sizeof ORDER(SECRET) - 1, &err), &err);
    assert_succeeds(order_read(&arena, arena_printf(&arena, "/proc/self/fd/%d", fd), &order, &err),
                    &err);
    assert_string_equal(digest_hex(&order.secret).s, SECRET);
    assert_string_equal(order.text.data, ORDER(BLANK));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_secret_is_taken_and_blanked)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
