/* activities.h - turns CUPTI's records into the spool's. */
#pragma once

#include "shim/modes/timing/cupti_library.h"

/* The kind that PyTorch's profiler and others leave alone. */
#define TICKET_KIND CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2

void CUPTIAPI activities_lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
void CUPTIAPI activities_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);
