#include "base/units.h"

#include <stdio.h>

#include "base/util.h"

static struct quantity scaled(int64_t amount, double step, const char *const *units, size_t unit_count)
{
    struct quantity quantity;
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= step && unit + 1 < unit_count; unit++)
        value /= step;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return quantity;
}

struct quantity format_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled(bytes, 1024, units, COUNT_OF(units));
}

struct quantity format_duration(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(ns, 1000, units, COUNT_OF(units));
}

struct quantity format_count(int64_t count, const char *singular, const char *plural)
{
    struct quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%lld %s", (long long)count, count == 1 ? singular : plural);
    return quantity;
}
