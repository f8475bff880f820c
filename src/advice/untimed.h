/* untimed.h - the calls that --light made between its spells, until a timed stretch stands for them. */
#pragma once

#include "advice/advice.h"
#include "base/map.h"

/* A zeroed one is empty. */
struct untimed_calls {
    MAP_OF(struct untimed_site *) processes; /* Each has an stb_ds array, by site. */
};

/* `program` lies between two spells. */
void untimed_add(struct untimed_calls *calls, const struct program *program);
/* Adds those of one process to the `untimed_count` of sites in `timed`, an stb_ds array of its stretches. */
void untimed_hand_over(struct untimed_calls *calls, struct program **timed);
/* Whether a timed stretch has taken calls of the site. */
bool untimed_are_handed_over(struct untimed_calls *calls, const struct program *program, int32_t site);
void untimed_free(struct untimed_calls *calls);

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
