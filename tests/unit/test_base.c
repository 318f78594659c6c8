#include "unit.h"

#include "base/block.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/table.h"
#include "base/text.h"
#include "jobs/pool.h"

enum { ITEMS = 5000, SMALL_LIMIT = 4 << 20 };

static int create_job(void **state) {
    *state = job_create(NULL, SMALL_LIMIT)->tasks;
    return 0;
}

static int destroy_job(void **state) {
    job_destroy(((task *)*state)->job);
    return 0;
}

static void numbers_survive_leb128(void **state) {
    task *t = *state;
    static const int32_t VALUES[] = {0,   63,    64,        -64,       -65, 127,
                                     128, 16384, INT32_MAX, INT32_MIN, -1};
    buffer out = {&t->keep, {0}};
    buffer_uleb(&out, 624485);
    buffer_sleb(&out, -123456);
    assert_memory_equal(out.content.items, "\xe5\x8e\x26\xc0\xbb\x78", 6);
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        buffer_uleb(&out, (uint32_t)VALUES[i]);
        buffer_sleb(&out, VALUES[i]);
    }
    cursor in = cursor_open(t, "test", buffer_bytes(&out), 6, "a number");
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        assert_int_equal(cursor_uleb(&in), (uint32_t)VALUES[i]);
        assert_int_equal(cursor_sleb(&in), VALUES[i]);
    }
    assert_int_equal(cursor_left(&in), 0);
}

static void names_become_one_line_of_utf8(void **state) {
    task *t = *state;
    assert_string_equal(text_printable(&t->keep, "a\n\x1b[0m\xc3\xa9"), "a\\x0a\\x1b[0m\xc3\xa9");
    assert_string_equal(text_printable(&t->keep, "\xed\xa0\xbd\xed\xb8\x80"), "\xf0\x9f\x98\x80");
    assert_string_equal(text_printable(&t->keep, "\xc0\x80\xed\xa0\xbd"),
                        "\\xc0\\x80\\xed\\xa0\\xbd");
}

static void a_table_grows_and_keeps_first_values(void **state) {
    task *t = *state;
    hash_table map = table_create(&t->keep, 0);
    for (uint32_t i = 0; i < ITEMS; i++)
        assert_int_equal(table_intern(&map, bytes_of_text(arena_format(&t->keep, "%u", i / 2)), i),
                         i & ~1U);
    assert_int_equal(table_find(&map, bytes_of_text("7")), 14);
    assert_int_equal(table_find(&map, bytes_of_text("absent")), NO_INDEX);
}

static void take_too_much(task *t, void *context) {
    (void)context;
    for (int i = 0; i < ITEMS; i++)
        arena_take(&t->keep, 1, 1000);
}

static void a_job_fails_at_its_memory_limit(void **state) {
    fault failure;
    assert_false(task_try(*state, take_too_much, NULL, &failure));
    assert_non_null(strstr(failure.message, "limit of 4 MiB"));
}

static void a_large_item_does_not_waste_the_room_before_it(void **state) {
    arena *memory = &((task *)*state)->keep;
    const uint8_t *first = arena_take(memory, 1, 8);
    size_t size = BLOCK_HUGE - 1024;
    uint8_t *large = arena_take(memory, 1, size);
    assert_ptr_equal(arena_take(memory, 1, 8), first + 8 + ARENA_GAP);
    size_t reserved = memory->reserved;
    arena_shorten(memory, large, size, 8);
    assert_ptr_equal(arena_take(memory, 1, size / 2), large + 8 + ARENA_GAP);
    assert_int_equal(memory->reserved, reserved);
}

// Each item is filled with its number, and checked when it is released.
static void items_in_an_arena_never_overlap(void **state) {
    (void)state;
    job *j = job_create(NULL, SIZE_MAX / 2);
    arena *memory = &j->tasks->scratch;
    struct {
        arena_mark before;
        uint8_t *data;
        size_t size;
    } items[32];
    uint64_t seed = 1;
    for (uint32_t step = 0, count = 0; step < ITEMS; step++) {
        if (count == COUNT_OF(items) || (count && !random_below(&seed, 8))) {
            for (uint32_t left = random_below(&seed, count); count > left; count--) {
                const uint8_t *data = items[count - 1].data;
                assert_int_equal(data[0], count - 1);
                assert_int_equal(memcmp(data, data + 1, items[count - 1].size - 1), 0);
            }
            arena_rewind(memory, items[count].before);
            continue;
        }
        uint32_t room = 1 + random_below(&seed, 2U << random_below(&seed, 22));
        items[count].before = arena_here(memory);
        items[count].data = arena_take(memory, 1, room);
        items[count].size = step % 2 ? room : 1 + random_below(&seed, room);
        arena_shorten(memory, items[count].data, room, items[count].size);
        memset(items[count].data, (int)count, items[count].size);
        count++;
    }
    job_destroy(j);
}

static void fail_from_the_middle_on(task *t, void *context, size_t item) {
    atomic_fetch_add((atomic_uint *)context, item < ITEMS / 2);
    if (item >= ITEMS / 2)
        task_fail_at(t, "file", item, "failed");
}

static void spread_and_fail(task *t, void *context) {
    phases_start(t, "test");
    task_spread(t, ITEMS, fail_from_the_middle_on, context);
}

static void a_spread_reports_its_earliest_failure(void **state) {
    (void)state;
    pool *workers = pool_create(8, false);
    for (int round = 0; round < 200; round++) {
        job *j = job_create(pool_executor(workers), SIZE_MAX / 2);
        atomic_uint done = 0;
        fault failure;
        assert_false(task_try(j->tasks, spread_and_fail, &done, &failure));
        assert_string_equal(failure.message, "file: error: failed at offset 0x9c4");
        assert_int_equal(done, ITEMS / 2);
        job_destroy(j);
    }
    pool_destroy(workers);
}

#define WITH_JOB(test) cmocka_unit_test_setup_teardown(test, create_job, destroy_job)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_JOB(numbers_survive_leb128),
        WITH_JOB(names_become_one_line_of_utf8),
        WITH_JOB(a_table_grows_and_keeps_first_values),
        WITH_JOB(a_job_fails_at_its_memory_limit),
        WITH_JOB(a_large_item_does_not_waste_the_room_before_it),
        cmocka_unit_test(items_in_an_arena_never_overlap),
        cmocka_unit_test(a_spread_reports_its_earliest_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
