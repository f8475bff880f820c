/* spells.h - the short spells in which --light takes GPU times. */
#pragma once

#include <stdbool.h>

/* The first spell begins now. */
void spells_begin(void);
/* So does another, as when a window opens. */
void spells_restart(void);
bool spell_is_on(void);
