/* step_patterns.h - questions about a step that several rules on lost time ask. */
#pragma once

#include "advice/program.h"

/* A download that was handed off has the stack of the thread that waits for it. */
struct call call_of_step(const struct program *program, const struct step *step);
/* Whether a line of the user's own led to the step. */
bool is_own_code(const struct program *program, const struct step *step);
/* A framework's blocking copy is an asynchronous copy and a wait, both from one line. Returns that wait, or NULL.
 */
const struct step *builtin_wait(const struct program *program, const struct step *copy);
/* Whether the step downloads a few values, and the host waits for them at once. */
bool is_readback(const struct program *program, const struct step *step);
/* Whether its thread last waited for a download that was handed off. */
bool follows_handed_off_wait(const struct program *program, const struct step *step);
/* How much of one phase's steady state a stretch has. */
struct steady_state {
    int64_t iterations, time_ns;
};

/* Returns an stb_ds array, indexed by a step's `phase`. */
struct steady_state *steady_states_of(const struct program *program);
/* The time from the step's call until the host next submits work. */
int64_t blocked_ns(const struct program *program, const struct step *step);
/* For how long `other` held up the step. It is 1 if there are no GPU times, and 0 for a step that comes after the
 * process's last GPU work. */
int64_t held_ns(const struct program *program, const struct step *step, step_id other);
