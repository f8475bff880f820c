/* tensors.h - the tensors that a conflict is about, in a trace that has them. */
#pragma once

#include "findings/context.h"
#include "hazards/conflict.h"
#include "model/tensors.h"

/* The one that held the conflict's address when the side was asked for, or a zeroed one. */
struct tensor tensor_of_side(struct rule_context *ctx, const struct conflict *conflict, const struct side *side);
/* The earlier side's, or else the later one's, or a zeroed one. */
struct tensor tensor_of_conflict(struct rule_context *ctx, const struct conflict *conflict);
