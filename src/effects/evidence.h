/* evidence.h - asks the sources what work touches, during one walk. */
#pragma once

#include "effects/sources.h"

struct evidence;

struct evidence *evidence_create(struct model *model);
void evidence_free(struct evidence *evidence);
/* May free the results so far, so that they do not grow with the run. The walk does this between two calls. */
void evidence_forget(struct evidence *evidence);
/* Give it each call that took effect and is in no stream. */
void evidence_note_call(struct evidence *evidence, const struct call *call);

struct work work_of_call(struct evidence *evidence, const struct call_row *call);
struct work work_of_operation(struct evidence *evidence, const struct operation *op);

/* What can be said before the work runs. These results last until evidence_forget. */
const struct effects *effects_of_work(struct evidence *evidence, struct work work);
/* `nodes` is an stb_ds array. */
const struct reach *reach_of_graph(struct evidence *evidence, const struct node_row *nodes);
/* That of an allocation or a free. */
const struct reach *reach_of_allocation(struct evidence *evidence, int64_t allocation_id);

/* These two add what is known of this very run of the work. The result lasts until the next call of either. */
const struct effects *effects_of_operation(struct evidence *evidence, const struct operation *op);
const struct reach *reach_of_call(struct evidence *evidence, const struct call *call);
