/* Layers: each stack adds up to the memory as it was, and a layer costs about what has changed. */
#include "monitor/layers.h"

#include <string.h>

#include "tests/support/unit.h"

#define PAGES 1024
#define WORDS (PAGES / 64)

static uint8_t ram[PAGES * PAGE_BYTES];
static uint64_t written[WORDS], sets[MONITOR_LAYERS_MAX][WORDS];
static struct memory memory = {ram, sizeof ram, written};
static struct layers layers;

/* The first byte of each page that each layer's file has, or -1. */
static int files[MONITOR_LAYERS_MAX][PAGES];

static void start(void)
{
    memset(ram, 0, sizeof ram);
    memset(written, 0, sizeof written);
    layers = (struct layers){0};
    for (size_t i = 0; i < MONITOR_LAYERS_MAX; i++)
        layers.pages[i] = sets[i];
}

static void write_pages(uint64_t first, uint64_t count, uint8_t value)
{
    for (uint64_t page = first; page < first + count; page++) {
        ram[page * PAGE_BYTES] = value;
        written[page / 64] |= (uint64_t)1 << page % 64;
    }
}

/* Gives the new layer's count of pages. */
static uint64_t save(uint64_t base)
{
    const uint64_t *pages = layers_push(&layers, base, &memory);
    uint64_t count = 0;

    assert_in_range(layers.count, 1, SMALLER(base + 1, MONITOR_LAYERS_MAX));
    for (uint64_t page = 0; page < PAGES; page++) {
        bool is_in = pages[page / 64] >> page % 64 & 1;

        files[layers.count - 1][page] = is_in ? ram[page * PAGE_BYTES] : -1;
        count += is_in;
    }
    return count;
}

TEST(a_stack_adds_up_to_the_memory_whichever_layers_were_lost)
{
    uint64_t seed = 24, used[WORDS];

    start();
    for (unsigned round = 0; round < 600; round++) {
        uint64_t count = 1 + unit_random(&seed, 1U << unit_random(&seed, 9));

        write_pages(unit_random(&seed, PAGES - count), count, (uint8_t)unit_random(&seed, 3));
        layers_list_used(&layers, &memory, used);
        save(round % 9 ? MONITOR_LAYERS_MAX : unit_random(&seed, MONITOR_LAYERS_MAX));
        for (uint64_t page = 0; page < PAGES; page++) {
            int found = 0;

            for (unsigned i = 0; i < layers.count; i++)
                found = files[i][page] < 0 ? found : files[i][page];
            assert_int_equal(found, ram[page * PAGE_BYTES]);
            assert_int_equal(used[page / 64] >> page % 64 & 1, found != 0);
        }
    }
}

TEST(writing_the_same_pages_again_costs_just_those)
{
    start();
    write_pages(0, 900, 1);
    assert_int_equal(save(0), 900);
    for (unsigned round = 0; round < 50; round++) {
        write_pages(10, 4, 2);
        assert_int_equal(save(layers.count), 4);
        assert_int_equal(layers.count, 2);
    }
}

TEST(a_page_is_written_again_only_as_often_as_its_layer_doubles)
{
    uint64_t total = 0;

    start();
    write_pages(0, PAGES, 1);
    save(0);
    for (uint64_t round = 0; round < 64; round++) {
        write_pages(4 * round, 4, 2);
        total += save(layers.count);
    }
    assert_in_range(total, 256, 256 * 4);
}

TEST(a_full_stack_takes_in_its_top)
{
    start();
    for (uint64_t count = 20, first = 0; count > 10; first += count--) {
        write_pages(first, count, 1);
        save(UINT32_MAX);
        assert_true(count < 13 || layers.count == 21 - count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_adds_up_to_the_memory_whichever_layers_were_lost),
        cmocka_unit_test(writing_the_same_pages_again_costs_just_those),
        cmocka_unit_test(a_page_is_written_again_only_as_often_as_its_layer_doubles),
        cmocka_unit_test(a_full_stack_takes_in_its_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
