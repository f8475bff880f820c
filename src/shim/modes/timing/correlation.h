/* correlation.h - ties CUPTI's records of GPU work to the tickets of the calls that submitted it. */
#pragma once

#include "shim/modes/timing/cupti_library.h"

/* Takes CUPTI's one place for a subscriber. */
CUptiResult correlation_subscribe(void);
/* Gives it up, if it was taken. One thread at a time may call this. */
void correlation_unsubscribe(void);
bool correlation_is_subscribed(void);
void correlation_switch(bool enable);
/* The calls that this thread makes until the next label belong to `ticket`, or to none if that is 0. */
void correlation_label(uint64_t ticket);
