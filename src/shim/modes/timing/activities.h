/* activities.h - turns CUPTI's records into the spool's. */
#pragma once

#include "shim/modes/timing/cupti_library.h"

void CUPTIAPI activities_lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
void CUPTIAPI activities_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);
