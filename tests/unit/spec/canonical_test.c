/* What a spec means, and that only its meaning reaches the canonical form. */
#include <iconv.h>

#include "base/file.h"
#include "base/folder.h"
#include "spec/fields/canonical.h"
#include "spec/load/load.h"
#include "tests/unit/spec/specs.h"

static const char *sample(struct arena *arena, const char *name)
{
    const char *path =
        arena_printf(arena, "%s/tests/samples/%s", getenv("REPO") ? getenv("REPO") : ".", name);
    struct bytes text = {0};
    struct error err;

    assert_succeeds(file_read(arena, path, MIB, &text, &err), &err);
    return text.data;
}

static const char *canonical(struct arena *arena, const char *text)
{
    return canonical_of(read_text(arena, text));
}

static const char *replaced(struct arena *arena, const char *text, const char *from, const char *to)
{
    AUTO_BUFFER struct buffer out = {0};

    for (const char *at = strstr(text, from); at; at = strstr(text, from)) {
        buffer_printf(&out, "%.*s%s", (int)(at - text), text, to);
        text = at + strlen(from);
    }
    return arena_printf(arena, "%s%s", buffer_text(&out), text);
}

TEST(each_field_reaches_its_member)
{
    AUTO_ARENA struct arena arena = {0};
    const struct spec spec = read_text(&arena, sample(&arena, "spec-1.yaml"))->spec;

    assert_string_equal(strings_join(&arena, &spec.packages, " "),
                        "ca-certificates python3 python3-numpy");
    assert_int_equal(spec.files.count, 4);
    assert_string_equal(spec.files.items[0].from, "app");
    assert_string_equal(strings_join(&arena, &spec.files.items[0].exclude, " "),
                        "*.log /cache/old");
    assert_int_equal(spec.files.items[1].source, SOURCE_GIT);
    assert_string_equal(spec.files.items[1].from, "/src");
    assert_true(spec.files.items[2].unpack);
    assert_int_equal(spec.files.items[3].source, SOURCE_IMAGE);
    assert_string_equal(spec.build.items[0].files.items[0].to, "/src");
    assert_int_equal(spec.limits.cpus, 500);
    assert_int_equal(spec.limits.memory, 1536 * MIB);
    assert_int_equal(spec.limits.time, 90 * 60 * 1000);
    assert_int_equal(spec.limits.io, 50 * MIB);
    assert_string_equal(spec.grants.items[0].name, "api");
    assert_int_equal(spec.grants.items[0].kind, SPEC_GRANT_EGRESS);
    assert_int_equal(spec.grants.items[0].rate, 36000);
    assert_int_equal(spec.grants.items[1].size, GIB);
    assert_int_equal(spec.grants.items[4].ttl, 300000);
    assert_string_equal(spec.grants.items[6].for_grant, "api");
    assert_int_equal(spec.grants.items[7].port, 8080);
    assert_string_equal(spec.bands.items[0].name, "observe");
}

TEST(the_stored_sample_is_still_written_and_read)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer again = {0};
    const char *stored = replaced(&arena, sample(&arena, "spec-1.json"), "\n", "");
    struct spec spec;
    struct error err;

    assert_string_equal(canonical(&arena, sample(&arena, "spec-1.yaml")), stored);
    assert_succeeds(spec_from_canonical(&arena, bytes_of_text(stored), &spec, &err), &err);
    spec_canonical(&spec, &again);
    assert_string_equal(buffer_text(&again), stored);
    assert_fails_with(
        spec_from_canonical(&arena, bytes_of_text(replaced(&arena, stored, "\"/in\"", "\"/proc\"")),
                            &spec, &err),
        &err, "[reserved-path]");
}

static struct bytes encoded(struct arena *arena, const char *text, const char *encoding)
{
    size_t left = strlen(text), room = 4 * left;
    char *input = arena_text(arena, text), *start = arena_array(arena, room, 1), *end = start;
    iconv_t converter = iconv_open(encoding, "UTF-8");

    assert_int_equal(iconv(converter, &input, &left, &end, &room), 0);
    iconv_close(converter);
    return (struct bytes){start, (size_t)(end - start)};
}

TEST(the_way_a_file_is_saved_changes_nothing)
{
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE",
                                            "UTF-32BE"};
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    AUTO_ARENA struct arena arena = {0};
    const char *yaml = sample(&arena, "spec-1.yaml"), *json = sample(&arena, "spec-1.json");
    const char *wanted = canonical(&arena, yaml);
    const char *const texts[] = {
        yaml,
        arena_copy(&arena, yaml, strlen(yaml) - 1),
        arena_printf(&arena, "%%YAML 1.2\n---\n%s...\n", yaml),
        arena_printf(&arena, "\n\n---\n%s\n\n---\n", yaml),
        replaced(&arena, yaml, ", ", ",\t"),
        replaced(&arena, yaml, "}\n", "}  \t# a note, with a\u00a0non-breaking space\n"),
        json,
        replaced(&arena, json, "\",\"", "\",\n\t\""),
        replaced(&arena, replaced(&arena, json, "😀", "\\ud83d\\uDE00"), "/", "\\/"),
    };

    for (size_t i = 0; i < COUNT_OF(texts) * COUNT_OF(line_ends) * 2; i++) {
        const char *text = arena_printf(&arena, "%s%s", i % 2 ? "\ufeff" : "",
                                        replaced(&arena, texts[i / 6], "\n", line_ends[i / 2 % 3]));
        /* Without a mark, only UTF-8 is read. */
        for (size_t j = 0; j < (i % 2 ? COUNT_OF(encodings) : 1); j++)
            assert_string_equal(
                canonical_of(
                    document_read(&arena, "x", encoded(&arena, text, encodings[j]), SCRUTINY_TEXT)),
                wanted);
    }
}

static void compare_pairs(const char *const (*pairs)[2], size_t count, bool are_same)
{
    AUTO_ARENA struct arena arena = {0};

    for (size_t i = 0; i < count; i++) {
        const char *a = canonical(&arena, arena_printf(&arena, HEAD "%s", pairs[i][0]));
        const char *b = canonical(&arena, arena_printf(&arena, HEAD "%s", pairs[i][1]));
        if (text_equal(a, b) != are_same)
            unit_fail("%s\ngave\n%s\nand\n%s", pairs[i][0], a, b);
    }
}

TEST(spellings_of_one_meaning_agree)
{
    static const char *const pairs[][2] = {
        {"", "limits: {cpus: 1, memory: 256Mi, scratch: 64 MiB, time: 600s}\narguments: no"},
        {"", "packages: []\nfiles: []\nenv: {}\nkernel: {profile: standard}\ngrants: {}"},
        {"limits: {memory: 1.5GiB, time: 1h30m}", "limits: {time: 90m, memory: 1536MiB}"},
        {"npm: a\npip: b", "npm: {lock: a, dev: false, scripts: []}\npip: {lock: b}"},
        {"limits: {memory: 256 MB}", "limits: {memory: 256000000B}"},
        {"packages: [jq, curl]", "packages:\n- curl\n- 'jq'\n- curl"},
        {"env: {A: no, B: 3.10, C: 0755, D: 1e3}",
         "env: {D: '1e3', C: \"0755\", B: !!str 3.10, A: 'no'}"},
        {"files: [{from: ./app/., to: //app/}]", "files: [{to: /app, from: app}]"},
        {"files: [{from: a, to: /a, exclude: [./x, y/z/]}]",
         "files: [{from: a, to: /a, exclude: [/y/z, /x]}]"},
        {"grants: {a: {egress: ['API.Example.org.:0443'], requests: [get  /], rate: 60/m}}",
         "grants: {a: {egress: ['api.example.org:443'], requests: [GET /], rate: 1/s}}"},
        {"grants:\n  a: &out {output: /a, size: 1MiB}\n  b: {output: /b, <<: *out}",
         "grants: {b: {output: /b, size: 1MiB}, a: {output: /a, size: 1MiB}}"},
        {"env: {<<: [{A: 1}, {A: 2, B: 2}], C: &c 3, D: *c}", "env: {A: 1, B: 2, C: 3, D: 3}"},
        {"command: &words [/a/, /b]\nremove: *words", "command: [/a/, /b]\nremove: [/a, /b]"},
        {"bands: {x: [], b: [], a: []}", "bands: {x: [], a: [], b: []}"},
    };

    compare_pairs(pairs, COUNT_OF(pairs), true);
}

TEST(different_meanings_differ)
{
    static const char *const pairs[][2] = {
        {"npm: a", "npm: {lock: a, dev: true}"},
        {"npm: a", "npm: {lock: a, scripts: [b]}"},
        {"pip: a", "pip: {lock: a, packages: [gcc]}"},
        {"limits: {memory: 256MB}", "limits: {memory: 256MiB}"},
        {"limits: {time: none}", ""},
        {"command: [a, b]", "command: [b, a]"},
        {"env: {A: 3.10}", "env: {A: 3.1}"},
        {"env: {A: ''}", ""},
        {"workdir: /", ""},
        {"bands: {a: [], b: []}", "bands: {b: [], a: []}"},
        {"files: [{from: a, to: /a, exclude: [x]}]", "files: [{from: a, to: /a, exclude: [/x]}]"},
    };

    compare_pairs(pairs, COUNT_OF(pairs), false);
}

TEST(any_text_survives_being_written_and_stored)
{
    static const char *const pieces[] = {"a",
                                         " ",
                                         "\t",
                                         "\n",
                                         "\r",
                                         "\"",
                                         "'",
                                         "\\",
                                         "#",
                                         ":",
                                         ",",
                                         "[",
                                         "{",
                                         "-",
                                         "*",
                                         "&",
                                         "!",
                                         "~",
                                         "null",
                                         "1",
                                         ".",
                                         "\x7f",
                                         "\x1b",
                                         "\\ud83d",
                                         "é",
                                         "😀",
                                         "“",
                                         "\u00a0",
                                         "\xc2\x85",
                                         "\u2028",
                                         "\xe2\x80\xae",
                                         "\ufeff",
                                         "\xef\xbf\xbf"};
    uint64_t seed = 8;

    for (int round = 0; round < 3000; round++) {
        AUTO_ARENA struct arena arena = {0};
        const char *text = "";
        struct spec spec;
        struct error err;

        for (uint64_t count = unit_random(&seed, 6); count > 0; count--)
            text = arena_printf(&arena, "%s%s", text, pieces[unit_random(&seed, COUNT_OF(pieces))]);
        const char *stored =
            canonical(&arena, arena_printf(&arena, HEAD "command: [x, %s]\nenv:\n  A: %s",
                                           yaml_scalar(&arena, text), yaml_scalar(&arena, text)));
        assert_succeeds(spec_from_canonical(&arena, bytes_of_text(stored), &spec, &err), &err);
        assert_string_equal(spec.command.items[1], text);
        assert_string_equal(spec.env.items[0].value, text);
    }
}

TEST(a_lock_is_named_after_its_spec)
{
    AUTO_ARENA struct arena arena = {0};

    assert_string_equal(spec_lock_path(&arena, "a/hutch.json"), "a/hutch.lock");
    assert_string_equal(spec_lock_path(&arena, "v1.2/agent"), "v1.2/agent.lock");
    assert_string_equal(spec_lock_path(&arena, "hutch.lock"), "hutch.lock.lock");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_reaches_its_member),
        cmocka_unit_test(the_stored_sample_is_still_written_and_read),
        cmocka_unit_test(the_way_a_file_is_saved_changes_nothing),
        cmocka_unit_test(spellings_of_one_meaning_agree),
        cmocka_unit_test(different_meanings_differ),
        cmocka_unit_test(any_text_survives_being_written_and_stored),
        cmocka_unit_test(a_lock_is_named_after_its_spec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
