/* What becomes of an engine's settings. */
#include "base/text.h"
#include "launch/oci/translate.h"
#include "tests/support/unit.h"
#include "verify/container.h"

static struct grant grants[] = {
    {.name = "logs", .kind = GRANT_INPUT, .path = "/in"},
    {.name = "report", .kind = GRANT_OUTPUT, .path = "/out"},
    {.name = "cache", .kind = GRANT_VOLUME, .path = "/cache"},
    {.name = "level", .kind = GRANT_ENV, .variable = "LOG_LEVEL"},
    {.name = "token", .kind = GRANT_SECRET, .variable = "LD_PRELOAD"},
    {.name = "web", .kind = GRANT_LISTEN, .port = 8080},
};

static const struct plan plan = {
    .grants = {grants, COUNT_OF(grants), COUNT_OF(grants)},
    .limits = {.millicpus = 2000, .memory = 192 * MIB, .scratch = 64 * MIB},
};

/* Members of the process and of the configuration, with ' for ". */
struct example {
    const char *process, *rest, *expected;
};

static const cJSON *parse(struct arena *arena, const char *example)
{
    char *text = arena_text(arena, example);
    const cJSON *json = NULL;
    struct error err;

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_succeeds(json_parse(arena, bytes_of_text(text), &json, &err), &err);
    return json;
}

static bool run(struct arena *arena, const struct example *example, struct translation *out,
                struct error *err)
{
    char *text = arena_printf(arena, "{'process': {'args': ['" CONTAINER_ENTRY_POINT "']%s%s}%s%s}",
                              *example->process ? ", " : "", example->process,
                              *example->rest ? ", " : "", example->rest);

    return translate(arena, parse(arena, text), "/bundle", &plan, &plan.limits, out, err);
}

TEST(settings_bind_and_lower)
{
    static const struct example examples[] = {
        {"", "", "--bind=web=8080"},
        {"", "'linux': {'namespaces': [{'type': 'network'}]}", "--bind=web=*:8080"},
        {"", "'linux': {'namespaces': [{'type': 'network', 'path': '/proc/self/ns/net'}]}",
         "--bind=web=8080"},
        {"", "'annotations': {'hutch.band': 'act', 'hutch.without': 'web'}",
         "--band=act --without=web"},
        {"", "'linux': {'resources': {'cpu': {'quota': 50000}, 'memory': {'limit': 134217728}}}",
         "--limit=cpus=0.5 --limit=scratch=33554432B --limit=memory=100663296B --bind=web=8080"},
        {"", "'linux': {'resources': {'cpu': {'quota': 900000}, 'memory': {'limit': -1}}}",
         "--bind=web=8080"},
        {"", "'mounts': [{'destination': '/in/', 'source': 'x', 'options': ['rbind', 'ro']}]",
         "--bind=web=8080 --bind=logs=/bundle/x"},
        {"'env': ['LOG_LEVEL=a=b', 'KUBERNETES_PORT=1', 'LD_PRELOAD=hush']", "",
         "--bind=web=8080 --bind-from=level=env:HUTCH_SECRET_0 "
         "--bind-from=token=env:HUTCH_SECRET_1 "
         "--note=dropped the engine's variables: KUBERNETES_PORT"},
        {"", "'mounts': [{'destination': '/var/run/secrets/kubernetes.io/serviceaccount'}]",
         "--bind=web=8080 "
         "--note=dropped the engine's mounts: /var/run/secrets/kubernetes.io/serviceaccount"},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct translation translation;
        struct error err;

        assert_succeeds(run(&arena, &examples[i], &translation, &err), &err);
        assert_string_equal(strings_join(&arena, &translation.flags, " "), examples[i].expected);
        LIST_EACH (secret, &translation.secrets)
            assert_true(text_equal(*secret, "HUTCH_SECRET_0=a=b") ||
                        text_equal(*secret, "HUTCH_SECRET_1=hush"));
    }
}

TEST(all_else_is_refused_by_name)
{
    static const struct example examples[] = {
        {"'capabilities': {'ambient': ['CAP_KILL', 'CAP_SYS_ADMIN']}", "", "CAP_SYS_ADMIN"},
        {"", "'linux': {'devices': [{'path': '/dev/fuse'}]}", "devices are refused"},
        {"", "'mounts': [{'destination': '/dev', 'type': 'bind', 'source': '/dev'}]", "at /dev is"},
        {"", "'mounts': [{'destination': '/run/engine.sock', 'type': 'bind'}]", "/run/engine.sock"},
        {"", "'mounts': [{'destination': '/in/deeper', 'type': 'bind'}]", "/in/deeper is refused"},
        {"", "'mounts': [{'destination': '/in', 'type': 'tmpfs', 'source': 'x'}]", "bind mount"},
        {"", "'mounts': [{'destination': '/out', 'source': 'x', 'options': ['bind', 'ro']}]",
         "read-only"},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct translation translation;
        struct error err;

        assert_fails_with(run(&arena, &examples[i], &translation, &err), &err,
                          examples[i].expected);
    }
}

TEST(exec_passes_on_only_what_is_its_own)
{
    static const struct example examples[] = {
        {"'cwd': '/', 'env': ['SAME=1', 'TERM=xterm']", "", ""},
        {"'cwd': '/in', 'env': ['SAME=2', 'NEW=1']", "",
         "--workdir=/in --env-from=SAME=env:HUTCH_SECRET_0 --env-from=NEW=env:HUTCH_SECRET_1"},
        {"'env': ['TOKEN=hush', 'TOKEN=rotated']", "", ""},
        {"'terminal': true, 'env': ['TERM=xterm']", "", "--tty --env-from=TERM=env:HUTCH_SECRET_0"},
    };
    AUTO_ARENA struct arena arena = {0};
    const cJSON *config =
        parse(&arena, "{'process': {'cwd': '/', 'env': ['SAME=1', 'TERM=xterm', 'TOKEN=hush']}}");
    struct strings secrets = strings_split(&arena, "token TOKEN", " ");
    struct translation translation;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const cJSON *process =
            parse(&arena, arena_printf(&arena, "{'args': ['ls', '-l'], %s}", examples[i].process));

        assert_succeeds(translate_exec(&arena, config, process, &secrets, &translation, &err),
                        &err);
        assert_string_equal(strings_join(&arena, &translation.flags, " "), examples[i].expected);
        assert_string_equal(strings_join(&arena, &translation.arguments, " "), "ls -l");
    }
    const cJSON *privileged = parse(&arena, "{'capabilities': {'bounding': ['CAP_SYS_ADMIN']}}");
    assert_fails_with(translate_exec(&arena, config, privileged, &secrets, &translation, &err),
                      &err, "CAP_SYS_ADMIN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_bind_and_lower),
        cmocka_unit_test(all_else_is_refused_by_name),
        cmocka_unit_test(exec_passes_on_only_what_is_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
