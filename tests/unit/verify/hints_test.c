/* Hashing on every core gives SHA-256's own answer, whatever the hints say. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/parallel.h"
#include "tests/support/samples.h"
#include "verify/hints.h"
#include "verify/sealed.h"

#define SAMPLE_SIZE 100000
#define LARGE_SIZE (2 * MIB + 77)

static struct arena arena;
static struct error err;

struct subject {
    int fd;
    struct descriptor want;
};

/* Byte N is N modulo 251. */
static struct subject make_subject(size_t size)
{
    char *data = arena_array(&arena, size, 1);
    int fd = memfd_create("subject", MFD_CLOEXEC);

    for (size_t i = 0; i < size; i++)
        data[i] = (char)(i % 251);
    assert_succeeds(fd_write(fd, data, size, &err), &err);
    return (struct subject){
        fd, {.role = "root", .digest = digest_of((struct bytes){data, size}), .size = size}};
}

static struct hints hints_of(const struct subject *subject)
{
    struct hints hints;
    struct digest found;

    assert_succeeds(hints_make(subject->fd, subject->want.size, &hints, &found, &err), &err);
    return hints;
}

static void flip(int fd, uint64_t offset)
{
    char byte = 0;

    assert_succeeds(fd_read_at(fd, &byte, 1, offset, &err), &err);
    assert_int_equal(pwrite(fd, &(char){(char)~byte}, 1, (off_t)offset), 1);
}

TEST(content_of_any_size_is_proved)
{
    static const size_t sizes[] = {0, 1, 64, 4095, 4096, 4097, 8192, 8255, LARGE_SIZE};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct subject subject = make_subject(sizes[i]);
        struct hints hints;
        struct digest found;

        assert_succeeds(hints_make(subject.fd, sizes[i], &hints, &found, &err), &err);
        assert_true(digest_equal(&found, &subject.want.digest));
        assert_true(hints_prove(&hints, subject.fd, &subject.want));
    }
}

TEST(the_sample_proves_its_content)
{
    struct subject subject = make_subject(SAMPLE_SIZE);
    struct bytes sample = sample_read(&arena, "hints-1");
    struct hints hints;

    assert_int_equal(sample.size, sizeof hints);
    memcpy(&hints, sample.data, sizeof hints);
    assert_true(hints_prove(&hints, subject.fd, &subject.want));
}

/* A forger's best: hints that fit the changed content up to some part, and the true ones after. */
TEST(no_hints_prove_changed_content)
{
    struct subject subject = make_subject(HINTS_PARTS * SHA256_CBLOCK + 5);
    const struct hints honest = hints_of(&subject);

    for (uint64_t at = 4; at < subject.want.size; at += SHA256_CBLOCK) {
        flip(subject.fd, at);

        const struct hints fitting = hints_of(&subject);
        for (size_t seam = 0; seam < HINTS_PARTS; seam += HINTS_PARTS / 3) {
            struct hints forged = honest;

            memcpy(forged.ends, fitting.ends, seam * sizeof *forged.ends);
            assert_false(hints_prove(&forged, subject.fd, &subject.want));
        }
        flip(subject.fd, at);
    }
}

TEST(stored_hints_are_mended_and_never_decide)
{
    struct subject subject = make_subject(LARGE_SIZE);
    const struct hints honest = hints_of(&subject);
    const char *path = NULL;
    struct bytes stored;

    if (parallel_processors() < 2)
        skip();
    assert_succeeds(home_folder(&arena, HOME_STATE, HINTS_FOLDER, &path, &err), &err);
    path = path_join(&arena, path, digest_hex(&subject.want.digest).s);
    for (size_t kept = 0; kept <= sizeof honest; kept += sizeof honest / 2) {
        struct hints damaged = honest;

        damaged.ends[7].words[0] ^= 1;
        assert_succeeds(
            file_write(path, (struct bytes){(char *)&damaged, kept}, 0600, DRAFT_REPLACE, &err) &&
                hints_check_content(subject.fd, &subject.want, &err) &&
                file_read(&arena, path, MIB, &stored, &err),
            &err);
        assert_memory_equal(stored.data, &honest, sizeof honest);
    }

    flip(subject.fd, MIB);
    assert_fails_with(hints_check_content(subject.fd, &subject.want, &err), &err, "was changed");
    flip(subject.fd, MIB);
    assert_int_equal(ftruncate(subject.fd, LARGE_SIZE + 1), 0);
    assert_fails_with(hints_check_content(subject.fd, &subject.want, &err), &err, "was changed");
}

static struct digest digest_sealed(int fd, uint64_t size)
{
    struct digest digest;

    assert_succeeds(sealed_digest(fd, size, &digest, &err), &err);
    return digest;
}

TEST(a_memory_files_digest_follows_its_bytes_and_not_its_holes)
{
    int fd = memfd_create("memory", MFD_CLOEXEC);

    assert_int_equal(ftruncate(fd, LARGE_SIZE), 0);
    flip(fd, MIB + 5);

    const struct digest first = digest_sealed(fd, LARGE_SIZE);
    for (uint64_t at = 0; at < LARGE_SIZE; at += (LARGE_SIZE - 1) / 12) {
        flip(fd, at);
        struct digest changed = digest_sealed(fd, LARGE_SIZE);
        flip(fd, at);
        struct digest again = digest_sealed(fd, LARGE_SIZE);

        assert_false(digest_equal(&changed, &first));
        assert_true(digest_equal(&again, &first));
    }
    flip(fd, MIB + 5);
    flip(fd, 5);
    assert_memory_not_equal(digest_sealed(fd, LARGE_SIZE).bytes, first.bytes, sizeof first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(content_of_any_size_is_proved),
        cmocka_unit_test(the_sample_proves_its_content),
        cmocka_unit_test(no_hints_prove_changed_content),
        cmocka_unit_test(stored_hints_are_mended_and_never_decide),
        cmocka_unit_test(a_memory_files_digest_follows_its_bytes_and_not_its_holes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
