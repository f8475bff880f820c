/* timing.h - GPU start and end times from CUPTI, for as long as the program does not want CUPTI itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void timing_start(int driver_version);
/* Fetches the records that CUPTI still holds. It does not wait for the GPU. */
void timing_finish(void);
/* The program is about to call `entry_point` of some CUPTI: hand it over. */
void timing_step_aside(const void *entry_point);
void timing_forget_after_fork(void);

/* Labels the GPU work that this thread submits until timing_unmark_call(). Returns false if it is not timed. */
bool timing_mark_call(uint64_t ticket);
void timing_unmark_call(void);
/* CUPTI's id for a graph node, or 0. */
uint64_t timing_node_id(void *node);
