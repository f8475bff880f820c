/* unit.h - cmocka, with the headers that it expects before it, and a folder for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, enter_new_folder, remove_folder)

/* Seeded, so that a failure comes again. */
static inline uint64_t below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static inline int enter_new_folder(void **state)
{
    const char *parent = getenv("TMPDIR");
    return asprintf((char **)state, "%s/cuaudit-test-XXXXXX", parent ? parent : "/tmp") < 0 || !mkdtemp(*state) ||
           chdir(*state);
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline int remove_folder(void **state)
{
    int failed = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}
