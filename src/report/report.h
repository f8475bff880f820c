/* report.h - an audit's findings, in each format. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "gate/gate.h"
#include "report/places.h"

struct report {
    const struct audit *audit;
    const struct gate *gate;
    struct places *places;
    /* The timeline reads the traces again. */
    char *const *paths;
    int path_count;
    const struct model_options *model_options;
    const char *problem; /* Why a writer gave up, or NULL. */
    struct arena arena;
};

void report_text(FILE *out, struct report *report);
void report_json(FILE *out, struct report *report);
void report_sarif(FILE *out, struct report *report);
void report_junit(FILE *out, struct report *report);
void report_markdown(FILE *out, struct report *report);
void report_github(FILE *out, struct report *report);
void report_gitlab(FILE *out, struct report *report);
void report_html(FILE *out, struct report *report);

/* json.c */
json_t *json_of_report(struct report *report);
json_t *json_of_finding(const struct gate *gate, const struct finding *finding);
json_t *json_of_frame(const struct site_frame *frame);

/* text.c. Without colour, and with paths from the root. */
const char *text_of_finding(struct report *report, const struct finding *finding);

/* summary.c. Phrases that the formats share. */
/* The message, and how often. */
const char *headline_of(struct arena *arena, const struct finding *finding);
/* The details, with the saving, the tests and the ranks, as an stb_ds array. */
const char **remarks_of(struct arena *arena, const struct finding *finding);
/* The headline, the remarks and the fix, a line each. */
const char *explanation_of(struct arena *arena, const struct finding *finding);
/* "1 error, 0 warnings, 2 notes", of the new findings. */
const char *tally_of(struct report *report);
/* Sentences on the baseline and the suppressions, as an stb_ds array. */
const char **policy_remarks(struct report *report);
