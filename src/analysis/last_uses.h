/* last_uses.h - when the GPU last used some memory, as far as the addresses that its work was given show. */
#pragma once

#include "model/holdings.h"
#include "model/model.h"

/* When each piece of work last ran. Start from a zeroed one. */
struct last_uses {
    MAP_OF(struct process_works *) processes;
    struct arena arena;
};

struct last_use {
    struct holding holding;
    int64_t time_ns; /* 0 if there is none. */
};

void last_uses_note_call(struct last_uses *uses, struct model *model, const struct call *call);
/* After the last call, fills in the times of an stb_ds array. It reads all the process's work, and calls
 * store_forget as it goes. */
void last_uses_find(struct last_uses *uses, struct model *model, int64_t process_id, struct last_use *wanted);
void last_uses_free(struct last_uses *uses);
