/* handoffs.h - copies that a framework's own threads make for a line of the user's, as JAX's do. Their stacks hold
 * no such line. */
#pragma once

#include "advice/program.h"

/* Sets `asker` in those copies, and makes each download that the user's thread waits for a blocking call of that
 * thread. The program must have its GPU times and its samples. */
void handoffs_find(struct program *program);
