/* reach.h - what a piece of work may touch. A race rests on what work must touch, and advice on this. */
#pragma once

#include "model/model.h"

struct reach_span {
    int64_t space; /* An allocation or an array, or a negative number for memory that has no such bounds. */
    uint64_t start, end;
    enum direction direction;
};

struct reach {
    struct reach_span *spans; /* An stb_ds array. */
    bool is_unknown;          /* It may touch anything, or order work in a way that the trace does not show. */
    bool has_kernel;          /* So the spans rest on arguments. */
    bool gives_result;        /* It may write memory that the CPU can read. */
    bool reads_host;          /* It reads memory that the CPU can write meanwhile. */
};

/* The results last as long as the model. A graph's is that of its nodes as they are now, during the walk. */
const struct reach *model_reach(struct model *model, int64_t work_id);
const struct reach *model_graph_reach(struct model *model, int64_t exec_id);
/* That of an allocation or a free. */
const struct reach *model_whole_reach(struct model *model, int64_t allocation_id);
