/* buffers.h - the zeroed buffers that CUPTI fills. It would otherwise clear each on a thread that launches. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    BUFFER_BYTES = 1 << 20
};

/* NULL if there is no memory. */
uint8_t *buffer_take(void);
void buffer_give_back(uint8_t *buffer);
