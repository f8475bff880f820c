#include "shim/modes/timing/buffers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

static uint8_t *_Atomic spares[8];

uint8_t *buffer_take(void)
{
    uint8_t *buffer = NULL;
    for (size_t i = 0; i < COUNT_OF(spares) && !buffer; i++)
        buffer = atomic_exchange(&spares[i], NULL);
    return buffer ? buffer : calloc(1, BUFFER_BYTES);
}

void buffer_give_back(uint8_t *buffer)
{
    if (buffer)
        memset(buffer, 0, BUFFER_BYTES);
    for (size_t i = 0; i < COUNT_OF(spares) && buffer; i++)
        buffer = atomic_exchange(&spares[i], buffer);
    free(buffer);
}
