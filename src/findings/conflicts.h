/* conflicts.h - what the rules on missing order share: one finding for each pair of places, its severity
 * and its sites. */
#pragma once

#include "findings/finding.h"

/* A loop can repeat one conflict millions of times. This finds its finding without formatting any text. It serves
 * one trace, and starts zeroed. */
struct conflict_cache {
    struct number_entry *index_of_key; /* Into the finding set's items, plus one. */
    struct call call;                  /* The one that the walk is at. */
};

void conflict_cache_free(struct conflict_cache *cache);

static inline bool conflict_has_mpi(const struct conflict *conflict)
{
    return conflict->earlier.is_mpi || conflict->later.is_mpi;
}

enum severity conflict_severity(struct rule_context *ctx, const struct conflict *conflict);
/* Counts the conflict for the running rule. Returns its finding if that is new and to be filled in, and otherwise
 * NULL. */
struct finding *conflict_finding(struct rule_context *ctx, const struct conflict *conflict);
/* Puts the bytes between the two texts. If that is too long for a headline, they go into a detail. */
void conflict_set_message(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict,
                          const char *before, const char *after);
/* Adds a site for one side. A NULL `role` or `verb` comes from the side's direction. */
void conflict_add_side(struct rule_context *ctx, struct finding *finding, const struct side *side, const char *role,
                       const char *verb);
/* The same for a load or store of the CPU's. */
void conflict_add_host_side(struct rule_context *ctx, struct finding *finding, const struct side *access);
/* Adds the allocation, the last order between the two sides, and what keeps the conflict from being proven. */
void conflict_add_background(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict);
