/* The containers, the workers and the handling of failures. */
#include <inttypes.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/digits.h"
#include "base/escape.h"
#include "base/input.h"
#include "base/map.h"
#include "base/string_pool.h"
#include "base/workers.h"
#include "unit.h"

TEST(a_map_agrees_with_an_array_through_puts_and_removals)
{
    enum { KEYS = 512 };
    uint32_t expected[KEYS];
    memset(expected, 0xff, sizeof(expected));
    struct map map = {0};
    uint64_t seed = 3;
    for (uint32_t step = 0; step < 100000; step++) {
        uint64_t key = random_next(&seed) % KEYS;
        assert_int_equal(map_get(&map, key / 8, key % 8), expected[key]);
        if (random_bits(&seed, 1)) {
            map_put(&map, key / 8, key % 8, expected[key] = step);
        } else {
            assert_int_equal(map_remove(&map, key / 8, key % 8), expected[key]);
            expected[key] = MAP_MISSING;
        }
    }
    map_free(&map);
}

enum { THREADS = 4, STRINGS = 20000 };

struct interning {
    struct string_cache caches[THREADS];
    string_id ids[2 * STRINGS];
};

static struct str nth_string(size_t index, char buffer[64])
{
    return (struct str){buffer, (size_t)snprintf(buffer, 64, "%0*zu", (int)(index % 40), index)};
}

static void intern_one(void *context, size_t index, unsigned worker)
{
    struct interning *interning = context;
    char buffer[64] = "";
    interning->ids[index] = string_cache_intern_padded(&interning->caches[worker], nth_string(index / 2, buffer));
}

TEST(threads_that_intern_one_string_get_one_id)
{
    struct string_pool *pool = string_pool_new();
    struct workers *workers = workers_new(THREADS);
    struct interning *interning = NEW(struct interning);
    for (size_t i = 0; i < THREADS; i++)
        interning->caches[i].pool = pool;
    workers_for_each(workers, COUNT_OF(interning->ids), intern_one, interning);
    assert_int_equal(string_pool_count(pool), STRINGS + 1);
    for (size_t i = 0; i < STRINGS; i++) {
        char buffer[64];
        assert_int_equal(interning->ids[2 * i], interning->ids[2 * i + 1]);
        assert_string_equal(string_pool_get(pool, interning->ids[2 * i]).data, nth_string(i, buffer).data);
    }
    assert_int_equal(string_pool_find(pool, STR("absent")), STRING_NONE);
    free(interning);
    workers_free(workers);
    string_pool_free(pool);
}

static void fail_at_seven(void *context, size_t index, unsigned worker)
{
    (void)context, (void)worker;
    if (index == 7)
        error_raise("step %zu failed", index);
}

static bool run_failing_loop(void *workers, struct error *error)
{
    (void)error;
    workers_for_each(workers, 100, fail_at_seven, NULL);
    return true;
}

TEST(what_a_worker_raises_reaches_the_owners_guard)
{
    struct workers *workers = workers_new(THREADS);
    struct error error;
    assert_false(error_guard(run_failing_loop, workers, &error));
    assert_string_equal(error.message, "step 7 failed");
    workers_free(workers);
}

static bool read_all(void *input, struct error *error)
{
    (void)error;
    char bytes[100];
    return input_read(input, 0, bytes, sizeof(bytes)) == sizeof(bytes);
}

TEST(a_file_that_shrinks_is_an_error)
{
    FILE *file = tmpfile();
    assert_int_equal(ftruncate(fileno(file), 100), 0);
    struct input *input = input_from_file(dup(fileno(file)), 100);
    struct error error;
    assert_true(error_guard(read_all, input, &error));
    assert_int_equal(ftruncate(fileno(file), 50), 0);
    assert_false(error_guard(read_all, input, &error));
    assert_non_null(strstr(error.message, "shrank"));
    input_free(input);
    fclose(file);
}

TEST(escaped_text_is_valid_and_has_no_controls)
{
    char written[128] = "";
    FILE *out = fmemopen(written, sizeof(written), "w");
    struct str text = STR("a\"\x1b[2J\n\xe7\x94\xc3\xa9\xc2\x9b\xed\xa0\x80");
    escape_json(out, text);
    assert_int_equal(escape_terminal(out, text, SIZE_MAX), 18);
    assert_int_equal(escape_terminal(out, STR("abcdef"), 4), 4);
    fclose(out);
    assert_string_equal(written, "\"a\\\"\\u001b[2J\\n\ufffd\u00e9\\u009b\ufffd\""
                                 "a\"\\x1b[2J\\n\ufffd\u00e9\\x9b\ufffd"
                                 "abc\u2026");
}

static void check_digits(char *room, char *end, const char *expected)
{
    *end = '\0';
    assert_string_equal(room, expected);
}

static void check_number(int64_t number, int decimals)
{
    char room[DIGITS_ROOM], expected[64];
    snprintf(expected, sizeof(expected), "%" PRId64, number);
    check_digits(room, digits_put_integer(room, number), expected);
    snprintf(expected, sizeof(expected), "%" PRIu64, (uint64_t)number);
    check_digits(room, digits_put_unsigned(room, (uint64_t)number), expected);
    int64_t unit = 1;
    for (int i = 0; i < decimals; i++)
        unit *= 10;
    int size = snprintf(expected, sizeof(expected), "%s%jd.%0*jd", number < 0 ? "-" : "", imaxabs(number / unit),
                        decimals, imaxabs(number % unit));
    assert_in_range(size, 1, sizeof(expected) - 1);
    check_digits(room, digits_put_fixed(room, number, decimals), expected);
}

TEST(digits_are_those_of_printf)
{
    uint64_t seed = 5;
    for (int decimals = 1; decimals <= 9; decimals++) {
        check_number(INT64_MIN, decimals);
        check_number(INT64_MAX, decimals);
        for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
            check_number((int64_t)power, decimals);
            check_number((int64_t)power - 1, decimals);
            check_number(-(int64_t)power, decimals);
        }
        for (unsigned i = 0; i < 2000; i++)
            check_number((int64_t)random_bits(&seed, i % 65), decimals);
    }
}

static void raise_a_failure(void *context)
{
    (void)context;
    error_raise("the work failed");
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static bool work_twice(void *calls, struct error *error)
{
    (void)error;
    with_cleanup(count_call, count_call, calls);
    with_cleanup(raise_a_failure, count_call, calls);
    return true;
}

TEST(a_cleanup_runs_once_whether_or_not_the_work_raises)
{
    int calls = 0;
    struct error error;
    assert_false(error_guard(work_twice, &calls, &error));
    assert_string_equal(error.message, "the work failed");
    assert_int_equal(calls, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_through_puts_and_removals),
        cmocka_unit_test(threads_that_intern_one_string_get_one_id),
        cmocka_unit_test(what_a_worker_raises_reaches_the_owners_guard),
        cmocka_unit_test(a_file_that_shrinks_is_an_error),
        cmocka_unit_test(escaped_text_is_valid_and_has_no_controls),
        cmocka_unit_test(digits_are_those_of_printf),
        cmocka_unit_test(a_cleanup_runs_once_whether_or_not_the_work_raises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
