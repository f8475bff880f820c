/* path_tables.h - the critical path by cause, and why the GPU was idle, as rows for the stats. */
#pragma once

#include "advice/pace/pace.h"

struct path_row {
    const char *name; /* It lasts until the visitor returns. */
    double count;
    int64_t duration_ns;
    bool is_idle; /* The row belongs to the table of idle time. */
    bool is_on_gpu;
};

struct path_totals {
    int64_t traced_ns, replayed_ns;
    int64_t unfaithful_ns; /* The part of that whose replay was too far off, and which has no rows. */
    bool has_spells;       /* Then all of this covers only the spells of --light. */
};

void path_tables_add(struct model *model, struct pace *pace, struct path_totals *totals,
                     void (*visit)(const struct path_row *row, void *data), void *data);
