#include "unit.h"

#include "base/paths.h"
#include "base/units.h"
#include "report/text_out.h"

static void assert_safe_form(const char *text, const char *expected)
{
    char written[128] = "";
    FILE *out = fmemopen(written, sizeof written, "w");
    put_safe(out, text);
    fclose(out);
    assert_string_equal(written, expected);
}

TEST(only_printable_utf8_reaches_a_terminal)
{
    assert_safe_form("caf\xc3\xa9 \xf0\x9f\x99\x82", "caf\xc3\xa9 \xf0\x9f\x99\x82");
    assert_safe_form("\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f");
    assert_safe_form("\xc2\x9b", "\\xc2\\x9b");          /* The one-character form of an escape sequence. */
    assert_safe_form("\xc0\xaf", "\\xc0\\xaf");          /* Overlong. */
    assert_safe_form("\xed\xa0\x80", "\\xed\\xa0\\x80"); /* A surrogate. */
    assert_safe_form("\xe2\x82", "\\xe2\\x82");          /* Cut short. */
    assert_safe_form("\xff", "\\xff");
}

TEST(json_gets_valid_utf8)
{
    json_t *string = json_text("a\xff\xc3\xa9");
    assert_string_equal(json_string_value(string), "a\xef\xbf\xbd\xc3\xa9");
    json_decref(string);
}

TEST(quantities)
{
    assert_string_equal(format_bytes(1023).text, "1023 B");
    assert_string_equal(format_bytes(3 << 19).text, "1.5 MiB");
    assert_string_equal(format_duration(2500000).text, "2.5 ms");
    assert_string_equal(format_duration(4000 * NS_PER_SECOND).text, "4000.0 s");
}

TEST(a_quoted_path_expands_to_itself)
{
    char pattern[PATH_MAX], path[PATH_MAX];
    assert_true(output_pattern_quote(pattern, "/100%p/%%/t%"));
    assert_true(output_pattern_expand(path, pattern));
    assert_string_equal(path, "/100%p/%%/t%");
}

TEST(a_name_that_is_too_long_is_refused)
{
    char pattern[PATH_MAX + 1] = "", path[PATH_MAX];
    memset(pattern, 'x', PATH_MAX);
    assert_false(output_pattern_expand(path, pattern));
    assert_false(output_pattern_quote(path, pattern));
    assert_false(output_pattern_anchor(path, pattern));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_printable_utf8_reaches_a_terminal),
        cmocka_unit_test(json_gets_valid_utf8),
        cmocka_unit_test(quantities),
        cmocka_unit_test(a_quoted_path_expands_to_itself),
        cmocka_unit_test(a_name_that_is_too_long_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
