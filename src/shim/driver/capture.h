/* capture.h - whether a stream is capturing a graph. The driver is asked only while some capture is open. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

bool captures_may_be_open(void);
bool stream_may_be_capturing(uint64_t stream);
/* States which capture, if any, took the operation that was just put in the stream. */
void capture_note_operation(uint64_t stream);
/* A call that this build cannot decode may begin a capture. */
void capture_note_unknown_call(const char *name);
void capture_begun(uint64_t stream);
/* These two bracket the call that ends one. */
void capture_ending(uint64_t stream);
void capture_ended(const CUgraph *graph);
/* In place of the last, if that call has failed. It may have ended the capture all the same. */
void capture_failed(uint64_t stream);
