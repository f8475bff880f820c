/* export.h - a trace for other tools. */
#pragma once

#include <stdio.h>

#include "timeline/timeline.h"

void export_perfetto(FILE *out, const struct timeline *timeline);
void export_csv(FILE *out, struct store *store);
/* Returns false if the graph had to be cut short. */
bool export_dot(FILE *out, struct store *store);
