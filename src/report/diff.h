/* diff.h - what changed from one run to the next. */
#pragma once

#include "report/comparison.h"
#include "report/report.h"

struct diff {
    struct report *report;       /* Of the new run, with the old one as its baseline. */
    const struct finding **gone; /* An stb_ds array. */
    const struct comparison *comparison;
};

void diff_write_text(FILE *out, const struct diff *diff);
void diff_write_markdown(FILE *out, const struct diff *diff);
void diff_write_json(FILE *out, const struct diff *diff);
