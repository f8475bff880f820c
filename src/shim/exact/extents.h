/* extents.h - joins the pieces that a kernel's tiles gave into as few extents as describe the same bytes. */
#pragma once

#include <stddef.h>

#include "spool/records.h"

enum {
    MOST_EXTENTS = 4096
};

/* Works in place, and returns how many are left. Past MOST_EXTENTS, neighbours become hulls. */
size_t extents_merge(struct extent *extents, size_t count);
