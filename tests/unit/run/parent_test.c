/* No revocation from above misses a checkpoint that a fork's fork has kept. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/folder.h"
#include "launch/run/run.h"
#include "launch/snapshot/keep.h"
#include "tests/support/unit.h"

static const char *revoked_in(struct arena *arena, const char *id)
{
    struct strings grants = {0};
    struct error err;

    assert_succeeds(keep_list_revocations(arena, id, &grants, &err), &err);
    return strings_join(arena, &grants, " ");
}

TEST(a_parent_that_cannot_be_told_costs_the_revocable_grants)
{
    AUTO_ARENA struct arena arena = {0};
    struct grant grants[] = {{.name = "api", .kind = GRANT_EGRESS},
                             {.name = "logs", .kind = GRANT_INPUT}};
    const struct plan plan = {.grants = {grants, COUNT_OF(grants), COUNT_OF(grants)}};
    struct run *run = arena_new(&arena, struct run);
    const char *folder = NULL;
    struct error err;
    int tie[2];

    assert_succeeds(home_folder(&arena, HOME_STATE, "checkpoints/kept.kept-1", &folder, &err),
                    &err);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, tie), 0);
    run->permit.plan = &plan;
    run->family.parent = tie[0];

    assert_succeeds(parent_pass_on_kept(run, "kept", &err), &err);
    assert_string_equal(revoked_in(&arena, "kept"), "");

    close(tie[1]);
    assert_fails_with(parent_pass_on_kept(run, "kept", &err), &err, "without its network");
    assert_string_equal(revoked_in(&arena, "kept"), "api");
    close(tie[0]);
    arena_free(&run->kept_arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parent_that_cannot_be_told_costs_the_revocable_grants),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
