/* host_work.h - time on the host, for programs that link the virtual clock. */
#pragma once

#include <time.h>

enum {
    MS = 1000 * 1000
};

static inline double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / MS;
}

static inline void work_on_host(double ms)
{
    for (double end = now_ms() + ms; now_ms() < end;)
        ;
}
