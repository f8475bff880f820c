/* report.h - an audit's findings, in each format. */
#pragma once

#include <stdio.h>

#include "rules/rule.h"

void report_text(FILE *out, const struct audit *audit);
void report_json(FILE *out, const struct audit *audit);
