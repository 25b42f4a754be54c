#include "probe/expression.h"
#include "probe/script.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char *joined(struct arena *arena, const string_list *items) {
    const char *text = "";
    FOR_EACH (item, *items)
        text = arena_printf(arena, "%s<%s>", text, *item);
    return text;
}

static void names_are_found_outside_strings_and_keywords(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    string_list names = {0};
    struct mention next = {.rest = "f(b['x\\'y'][1:].to(dev, non_blocking=True), 1.5e3, a == c)"};
    while (expression_next(&arena, next.rest, &next))
        *LIST_PUSH(&arena, names) = next.name;
    assert_string_equal(joined(&arena, &names), "<f><b><.to><dev><True><a><c>");
}

static void items_end_at_their_own_commas(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    const char *rest;
    string_list items = expression_items(&arena, "(a, g(b, c)[1, 2], ',)',).mean()", &rest);
    assert_string_equal(joined(&arena, &items), "<a><g(b, c)[1, 2]><',)'>");
    assert_string_equal(rest, ".mean()");
    items = expression_items(&arena, "(a, 'cut", &rest);
    assert_string_equal(joined(&arena, &items), "<a>");
    assert_string_equal(rest, "");
}

static void only_an_assignment_assigns(void **state) {
    (void)state;
    assert_string_equal(expression_assigned("x, y = load()", "y"), " load()");
    assert_string_equal(expression_assigned("(a, self.b) = f()", "self.b"), " f()");
    assert_null(expression_assigned("xy = 1", "x"));
    assert_null(expression_assigned("f(x=1)", "x"));
    assert_null(expression_assigned("x == 1", "x"));
    assert_null(expression_assigned("if x >= 1:", "x"));
    assert_null(expression_assigned("while x != y:", "x"));
    assert_string_equal(expression_assigned("x >>= 1", "x"), " 1");
    assert_null(expression_assigned("y = x", "x"));
}

static void a_loop_reaches_the_functions_that_it_calls(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    struct source *source = source_parse(&arena, "@timed\n"
                                                 "def work(x):\n"
                                                 "    x.backward()\n"
                                                 "def sync(x):\n"
                                                 "    dist.all_reduce(x)\n"
                                                 "for x in data:\n"
                                                 "    work(x)\n"
                                                 "    print('no all_reduce')\n"
                                                 "sync(x)\n");
    block script = script_whole(source),
          body = script_loop_body(script, &source_site(source, 7)->loop);
    assert_int_equal(body.len, 2);
    assert_int_equal(script_function(script, "work").len, 3);
    assert_int_equal(script_function(script, "wor").len, 0);
    assert_null(script_find(body, "training"));
    assert_true(script_reaches(script, body, "training", "training-call"));
    assert_false(script_reaches(script, body, "exchange", NULL));
    assert_int_equal(script_find(script, "exchange")->first, 5);
}

static bool trains(const char *text) {
    SCOPED_ARENA struct arena arena = {0};
    block script = script_whole(source_parse(&arena, text));
    return script_reaches(script, (block){script.at + script.len - 1, 1}, "training",
                          "training-call");
}

static void training_is_known_by_its_calls_and_not_by_parts_of_words(void **state) {
    (void)state;
    assert_true(trains("def f(w):\n  return jax.grad(g)(w)\nrun = jax.pmap(f)\nrun(w)"));
    assert_true(trains("(out - y).mean().backward()"));
    assert_true(trains("state, loss = advance(state, batch)"));
    assert_false(trains("with torch.no_grad(): model(x)"));
    assert_false(trains("model = Model.from_pretrained(name)"));
    assert_false(trains("metric.update(guess, label)"));
    assert_false(trains("x = train_data[i].to(device)"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_found_outside_strings_and_keywords),
        cmocka_unit_test(items_end_at_their_own_commas),
        cmocka_unit_test(only_an_assignment_assigns),
        cmocka_unit_test(training_is_known_by_its_calls_and_not_by_parts_of_words),
        cmocka_unit_test(a_loop_reaches_the_functions_that_it_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
