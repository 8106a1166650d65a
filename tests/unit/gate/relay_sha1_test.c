/* The relay's SHA-1 agrees with OpenSSL's, at every length around its blocks' ends. */
#include <openssl/sha.h>

/* The relay is in no library. */
#include "guest/relay/sha1.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/support/unit.h"

TEST(it_agrees_with_openssl)
{
    uint8_t data[300];
    uint8_t ours[SHA1_SIZE];
    uint8_t theirs[SHA_DIGEST_LENGTH];
    uint64_t seed = 1;

    for (size_t size = 0; size < sizeof data; size++) {
        data[size] = (uint8_t)unit_random(&seed, 256);
        sha1_of(data, size, ours);
        assert_memory_equal(ours, SHA1(data, size, theirs), sizeof ours);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_openssl)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
