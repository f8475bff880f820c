/* An unrelated library that has one of libtoy's names, with other parameters. */
#include <dlfcn.h>
#include <stdarg.h>

double toyFill(int count, ...)
{
    va_list numbers;
    double sum = 0;
    va_start(numbers, count);
    while (count--)
        sum += va_arg(numbers, double);
    va_end(numbers);
    return sum;
}

double add_with_namesake(void)
{
    return toyFill(10, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0);
}

void *find_in_own_scope(const char *name)
{
    void *volatile found = dlsym(RTLD_DEFAULT, name);
    return found;
}

__attribute__((weak)) int toyMissing(void);
static int at_start;

__attribute__((constructor)) static void look_at_start(void)
{
    at_start = toyMissing ? toyMissing() : -1;
}

int weakly_missing(void)
{
    return at_start;
}
