/* allocator_reuse.h - races that come from a caching allocator handing memory out again. */
#pragma once

#include "rules/audit.h"

/* Adds to the finding's details and fix if the race has that pattern. */
void explain_allocator_reuse(struct audit *audit, struct finding *finding, const struct conflict *conflict);
