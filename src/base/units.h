/* units.h - quantities as people read them. Each result is a value, so format_bytes(n).text can be an argument. */
#pragma once

#include <stdint.h>

struct quantity {
    char text[64];
};

struct quantity format_bytes(int64_t bytes);
struct quantity format_duration(int64_t ns);
/* Both give -1 for a text that is no such amount. "500M" and "2GiB"; "30" seconds, "500ms", "5m" and "2h". */
int64_t parse_bytes(const char *text);
int64_t parse_duration(const char *text);
/* "1 copy", "3 copies". */
struct quantity format_count(int64_t count, const char *singular, const char *plural);
