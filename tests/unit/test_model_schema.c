#include "base/list.h"
#include "model/schema.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum shade { LIGHT, DARK };

struct part {
    const char *name;
};

struct whole {
    bool flag;
    int number;
    uint64_t address;
    double time;
    enum shade shade;
    int_list ranks;
    struct part first;
    LIST(struct part) parts;
};

static const char *const shades[] = {"light", "dark", NULL};
static SCHEMA(part, SCALAR(part, name));
static SCHEMA(whole, SCALAR(whole, flag), SCALAR(whole, number), SCALAR(whole, address),
              SCALAR(whole, time), ENUM(whole, shade, shades), SCALARS(whole, ranks),
              RECORD(whole, first, part), RECORDS(whole, parts, part));

static const char full[] =
    "{\"flag\":true,\"number\":-7,\"address\":-1,\"time\":0.10000000000000001,"
    "\"shade\":\"dark\",\"ranks\":[0,2],\"first\":{\"name\":\"a \\\"é\\\\\"},"
    "\"parts\":[{},{\"name\":\"\"}]}";

static struct whole read_whole(struct arena *arena, const char *json) {
    struct whole whole = {0};
    const char *problem = "";
    if (schema_read(arena, &whole_schema, json, strlen(json), &whole, &problem) < 0)
        fail_msg("%s: %s", json, problem);
    return whole;
}

static void assert_written(const struct whole *whole, const char *json) {
    SCOPED_BUF struct buf out = {0};
    schema_write(&out, &whole_schema, whole);
    assert_string_equal(out.data, json);
}

static void every_kind_of_field_makes_the_round_trip(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    struct whole whole = read_whole(&arena, full);
    assert_true(whole.flag && whole.number == -7 && whole.address == UINT64_MAX);
    assert_true(whole.time == 0.1 && whole.shade == DARK);
    assert_string_equal(whole.first.name, "a \"é\\");
    assert_written(&whole, full);
}

static void reading_forgives_later_releases_and_cleans_text(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{\"flag\":false,\"number\":0,\"ranks\":[],\"first\":{}}", "{}"},
        {"{\"later\":[{}],\"shade\":\"dusk\",\"time\":2}", "{\"time\":2}"},
        {"{\"first\":{\"name\":\"\\u001b[m\"}}", "{\"first\":{\"name\":\"\\\\x1b[m\"}}"},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct whole whole = read_whole(&arena, cases[i][0]);
        assert_written(&whole, cases[i][1]);
    }
}

static void wild_numbers_are_written_so_that_they_can_be_read(void **state) {
    (void)state;
    static const char json[] = "{\"number\":1073741822,\"time\":0}";
    SCOPED_ARENA struct arena arena = {0};
    assert_written(&(struct whole){.number = INT32_MAX, .time = __builtin_inf()}, json);
    assert_int_equal(read_whole(&arena, json).number, 1073741822);
}

static void a_misfit_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[]", "not a JSON object"},
        {"{\"flag\":1}", "\"flag\" has a value of the wrong kind"},
        {"{\"number\":4294967296}", "\"number\" has a value of the wrong kind"},
        {"{\"ranks\":[1,1.5]}", "\"ranks\" has a value of the wrong kind"},
        {"{\"parts\":{}}", "\"parts\" has a value of the wrong kind"},
        {"{\"parts\":[{\"name\":null}]}", "\"name\" has a value of the wrong kind"},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *json = cases[i][0], *problem = "";
        assert_int_equal(
            schema_read(&arena, &whole_schema, json, strlen(json), &(struct whole){0}, &problem),
            -EBADMSG);
        assert_string_equal(problem, cases[i][1]);
    }
}

static void an_owned_record_outlives_its_origin(void **state) {
    (void)state;
    SCOPED_ARENA struct arena origin = {0};
    SCOPED_ARENA struct arena home = {0};
    struct whole original = read_whole(&origin, full), copy = original;
    schema_own(&home, &whole_schema, &copy);
    assert_ptr_not_equal(copy.ranks.at, original.ranks.at);
    assert_ptr_not_equal(copy.parts.at[1].name, original.parts.at[1].name);
    arena_release(&origin);
    assert_written(&copy, full);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_field_makes_the_round_trip),
        cmocka_unit_test(reading_forgives_later_releases_and_cleans_text),
        cmocka_unit_test(wild_numbers_are_written_so_that_they_can_be_read),
        cmocka_unit_test(a_misfit_is_named),
        cmocka_unit_test(an_owned_record_outlives_its_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
