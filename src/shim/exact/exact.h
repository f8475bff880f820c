/* exact.h - the bytes that each kernel touches, through the Sanitizer API. */
#pragma once

#include "shim/call.h"

/* Bracket the driver's part of a call. A query has only the second. */
void exact_call_begins(const struct call *call);
void exact_call_returned(const struct call *call);
