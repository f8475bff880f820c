#include "unit.h"

#include "audit/copy_speeds.h"

TEST(classes_do_not_depend_on_the_order_of_their_copies)
{
    const struct copy_class copies[] = {{"pinned to device", 1, 100, 10, 5, 48},
                                        {"device to pinned", 1, 200, 20, 6, 40},
                                        {"pinned to device", 1, 400, 40, 7, 12}};
    for (size_t first = 0; first < COUNT_OF(copies); first++) {
        struct copy_class *classes = NULL;
        for (size_t i = 0; i < COUNT_OF(copies); i++)
            copy_speeds_add(&classes, copies[(first + i) % COUNT_OF(copies)]);
        assert_int_equal(arrlen(classes), 2);
        assert_string_equal(classes[0].name, "device to pinned");
        assert_int_equal(classes[1].bytes, 500);
        assert_int_equal((int)classes[1].peak_bytes_per_ns, 48);
        arrfree(classes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(classes_do_not_depend_on_the_order_of_their_copies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
