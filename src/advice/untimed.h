/* untimed.h - the calls that --light made between its spells, and the timed ones that stand for them. */
#pragma once

#include "advice/advice.h"
#include "base/map.h"

enum {
    FEWEST_TIMED_CALLS = 4 /* Of a line, for a spell to show what it loses. */
};

/* A zeroed one is empty. */
struct untimed_calls {
    MAP_OF(struct call_group *) processes; /* Each has an stb_ds map, of the calls that nothing stands for yet. */
};

/* Sets the `groups` of a stretch of a process with spells. */
void untimed_add(struct untimed_calls *calls, struct program *program);
/* Lets `timed`, an stb_ds array of one process's stretches, stand for as many of its calls as they can. */
void untimed_hand_over(struct untimed_calls *calls, struct program **timed);
/* Sets `is_handed_over` in the groups of a stretch between two spells. */
void untimed_mark(struct untimed_calls *calls, struct program *program);
void untimed_free(struct untimed_calls *calls);

/* Whether a timed stretch stands for the step. */
bool untimed_is_handed_over(const struct program *program, const struct step *step);
/* Whether the stretch has a loop for which none does. */
bool untimed_has_unseen_loop(const struct program *program);

/* How much of a cause comes again between the spells. The first two are multiples of its figures. */
struct recurrence {
    double of_saving, of_steady_saving;
    int64_t count;
};

struct recurrence recurrence_of(const struct program *program, const struct cause *cause);
/* The multiple for the saving of all the advised causes together. `causes` is an stb_ds array. */
double recurrence_of_all(const struct program *program, const struct cause *causes);
/* The multiple for what grows with the number of calls. */
double recurrence_of_calls(const struct program *program);
