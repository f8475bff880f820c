/* collector_link.h - starting the collector from inside the program, and waiting for it at exit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "spool/writer.h"

/* Starts a collector for `trace` unless one runs. Call it after the spool exists: a collector that is just leaving
 * looks for spools once more. On failure, `problem` says why. */
bool collector_ensure(const char *trace, char *problem, size_t size);
/* Returns once this process is in the trace, or the collector is gone, stuck or unable to read its spool. */
void collector_await(const char *trace, const struct spool_writer *spool);
/* Runs `cuaudit probe` to its end, unless the trace has a probe or is being recorded. */
void probe_before_work(const char *trace);
/* Waits a moment for the collector to take the spool on, so that it sees how even a brief process ends. */
void collector_await_claim(const char *trace, const struct spool_header *header);
