/* typical.h - a long run repeats itself, so only one of each kind of stretch is replayed. It stands for the others.
 */
#pragma once

#include "advice/untimed.h"

typedef void program_visitor(struct program *program, void *data);

/* Set the visitor. It gets each typical stretch once, and does not keep it. */
struct typical {
    program_visitor *visit;
    void *data;
    struct example *examples; /* An stb_ds array, oldest first. */
    int64_t step_count;
    struct untimed_calls untimed;
};

/* Takes the program over. */
void typical_add(struct typical *typical, struct program *program);
/* Visits those that are left, and frees all. */
void typical_finish(struct typical *typical);
