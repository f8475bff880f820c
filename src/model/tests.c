/* The test that a call was made for. */
#include "model/state.h"

/* TEST(Suite, Name) defines Suite_Name_Test::TestBody. GoogleTest asks for suites without underscores. */
static const char *google_test_of(struct arena *arena, const char *function)
{
    static const char BODY[] = "::TestBody", CLASS[] = "_Test", SCOPE[] = "gtest_suite_";
    if (!function || !ends_with(function, BODY))
        return NULL;
    const char *start = function, *end = function + strlen(function) - strlen(BODY);
    const char *arguments = memchr(start, '<', end - start); /* Of a typed test. */
    end = arguments ? arguments : end;
    const char *colon = memrchr(start, ':', end - start);
    /* TYPED_TEST_P(Suite, Name) defines gtest_suite_Suite_::Name. */
    const char *scope = memmem(start, end - start, SCOPE, strlen(SCOPE));
    if (scope && colon && colon - scope > (ptrdiff_t)strlen(SCOPE) + 2 && starts_with(colon - 2, "_::")) {
        scope += strlen(SCOPE);
        return arena_format(arena, "%.*s.%.*s", (int)(colon - 2 - scope), scope, (int)(end - colon - 1), colon + 1);
    }
    start = colon ? colon + 1 : start;
    const char *class = arena_format(arena, "%.*s", (int)(end - start), start);
    int suite = starts_with(class, "DISABLED_") ? (int)strlen("DISABLED_") : 0;
    suite += (int)strcspn(class + suite, "_");
    int name = (int)(strlen(class) - strlen(CLASS)) - suite - 1;
    return ends_with(class, CLASS) && name > 0
               ? arena_format(arena, "%.*s.%.*s", suite, class, name, class + suite + 1)
               : NULL;
}

static const char *test_of_stack(struct model *model, int64_t stack_id)
{
    const char *test = hmget(model->test_of_stack, stack_id);
    if (!test) {
        arr_each(frame, model_stack(model, stack_id)->frames)
            test = test ? test : google_test_of(&model->arena, frame->at.function);
        hmput(model->test_of_stack, stack_id, or_empty(test));
    }
    return *or_empty(test) ? test : NULL;
}

static void read_tests(struct model *model)
{
    struct range_row range;
    for (struct cursor *cursor = store_scan(model->store, TABLE_range, "WHERE kind = 'test' ORDER BY start_ns");
         cursor_next(cursor, &range);) {
        range.name = arena_text(&model->arena, range.name);
        arrput(process_state(model, store_get(model->store, thread, range.thread_id)->process_id)->tests, range);
    }
    model->has_read_tests = true;
}

const char *model_test_of(struct model *model, const struct call *call)
{
    const char *test = test_of_stack(model, call->row.stack_id);
    if (test)
        return test;
    if (!model->has_read_tests)
        read_tests(model);
    const struct range_row *tests = process_state(model, call->process->id)->tests;
    ptrdiff_t begun = 0;
    for (ptrdiff_t unsure = arrlen(tests); begun < unsure;) {
        ptrdiff_t middle = begun + (unsure - begun) / 2;
        if (tests[middle].start_ns <= call->row.start_ns)
            begun = middle + 1;
        else
            unsure = middle;
    }
    if (!begun)
        return call->process->label;
    const struct range_row *latest = &tests[begun - 1];
    return !latest->end_ns || call->row.start_ns < latest->end_ns ? latest->name : NULL;
}
