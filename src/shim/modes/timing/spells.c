#include "shim/modes/timing/spells.h"

#include <stdlib.h>

#include "base/units.h"
#include "base/util.h"
#include "shim/core/session.h"

/* In lengths of a spell. Spells come more often at first, so that a short run has some of its steady state. */
enum {
    EARLY_PERIOD = 4,
    LATE_PERIOD = 32,
    EARLY_UNTIL = 32
};

static int64_t spell_ns, wall_offset_ns;
static _Atomic int64_t first_ns;

void spells_begin(void)
{
    const char *chosen = or_empty(getenv("CUAUDIT_SPELL"));
    if (*chosen)
        emit_texts(RECORD_OPTION, NO_BODY, "spell", chosen);
    int64_t chosen_ns = parse_duration(chosen);
    spell_ns = chosen_ns > 0 ? chosen_ns : 2 * NS_PER_SECOND;
    first_ns = now_ns();
    wall_offset_ns = clock_ns(CLOCK_REALTIME) - first_ns;
}

void spells_restart(void)
{
    first_ns = now_ns();
}

/* They go by the time of day, so that the ranks of a job have theirs together. */
bool spell_is_on(void)
{
    int64_t time_ns = now_ns(), age = (time_ns - first_ns) / spell_ns;
    return !age || (time_ns + wall_offset_ns) / spell_ns % (age < EARLY_UNTIL ? EARLY_PERIOD : LATE_PERIOD) == 0;
}
