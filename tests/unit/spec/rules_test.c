/* Each rule's two examples, and each field's, linted in a folder that has the files they name. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "spec/load/load.h"
#include "spec/lock.h"
#include "tests/unit/spec/specs.h"

static char folder[4096];

static void put_file(struct arena *arena, const char *name, const char *text)
{
    const char *path = path_join(arena, folder, name);
    struct error err;

    assert_succeeds(folder_make(path_parent(arena, path), 0755, &err), &err);
    assert_succeeds(file_write(path, bytes_of_text(text), 0644, DRAFT_REPLACE, &err), &err);
}

static int make_folder(void **state __attribute__((unused)))
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer lock = {0};

    snprintf(folder, sizeof folder, "%s/rules-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_non_null(mkdtemp(folder));
    put_file(&arena, "app/main.py", "print()\n");
    put_file(&arena, "site/.env", "A=b\n");
    put_file(&arena, "requirements.txt", arena_printf(&arena, "a==1 --hash=sha256:%064d\n", 0));
    assert_int_equal(symlink("..", path_join(&arena, folder, "outside")), 0);
    put_file(&arena, "bad-lock.lock", "<<<<<<< ours\n");
    lock_write(&(struct lock){.format = LOCK_FORMAT, .architecture = LOCK_ARCHITECTURE}, &lock);
    put_file(&arena, "stale-lock.lock", buffer_text(&lock));
    return 0;
}

static int remove_folder(void **state __attribute__((unused)))
{
    struct error err;
    return !folder_remove(folder, &err);
}

static const char *lint_example(struct arena *arena, const char *stem, const char *example)
{
    const char *text = arena_printf(
        arena, "hutch: 1\n%s%s\n%s", text_starts_with(example, "name:") ? "" : "name: test\n",
        example, strstr(example, "command:") ? "" : "command: [program]\n");

    return broken_rules(document_read(arena, arena_printf(arena, "%s/%s.yaml", folder, stem),
                                      bytes_of_text(text), SCRUTINY_FILES));
}

TEST(each_wrong_example_breaks_its_rule)
{
    AUTO_ARENA struct arena arena = {0};

    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++) {
        const char *wrong = rule == &rules[RULE_ENCODING] ? "env: {CITY: Z\xfcrich}"
                            : rule->wrong                 ? rule->wrong
                                                          : rule->right;
        const char *broken = lint_example(&arena, rule->name, wrong);
        if (rule == &rules[RULE_BAD_SILENCE])
            assert_string_equal(broken, "repeated-item bad-silence");
        else
            assert_string_equal(broken, rule->name);
    }
}

TEST(each_right_example_is_clean)
{
    AUTO_ARENA struct arena arena = {0};

    for (const struct lint_rule *rule = rules; rule < rules + RULE_COUNT; rule++)
        assert_string_equal(lint_example(&arena, "hutch", rule->right), "");
}

static void check_examples(struct arena *arena, const struct record *record)
{
    FIELD_EACH (field, record) {
        const struct record *inner = field->entry ? field->entry->record : field->record;
        const char *texts[] = {field->example, field->fallback};

        for (size_t i = 0; field->shape == SHAPE_ONE && i < COUNT_OF(texts) && texts[i]; i++) {
            struct field_reading reading = {.arena = arena, .type = field->type, .text = texts[i]};
            assert_true(field->type->read(&reading));
            assert_in_range(reading.number, field->least, field->most ? field->most : UINT64_MAX);
        }
        if (inner)
            check_examples(arena, inner);
    }
}

TEST(examples_and_defaults_of_fields_are_valid)
{
    AUTO_ARENA struct arena arena = {0};
    static const char *const left_out[] = {"executor", "command arguments"};

    check_examples(&arena, field_spec.record);
    for (size_t i = 0; i < COUNT_OF(left_out); i++) {
        AUTO_BUFFER struct buffer whole = {0};
        struct strings names = strings_split(&arena, left_out[i], " ");

        FIELD_EACH (field, field_spec.record)
            if (!strings_contain(&names, field->name))
                buffer_printf(&whole, "%s: %s\n", field->name, field->example);
        assert_string_equal(broken_rules(read_text(&arena, buffer_text(&whole))), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wrong_example_breaks_its_rule),
        cmocka_unit_test(each_right_example_is_clean),
        cmocka_unit_test(examples_and_defaults_of_fields_are_valid),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
