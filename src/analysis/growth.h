/* growth.h - memory that a place in the program allocates step after step, keeps, and never uses again. */
#pragma once

#include "analysis/last_uses.h"

struct growth {
    int64_t stack_id, count, bytes;
    enum holding_kind kind;
    bool is_freed_later;
};

/* After the last call. Returns an stb_ds array. */
struct growth *growths_find(struct last_uses *uses, struct model *model, int64_t process_id);
