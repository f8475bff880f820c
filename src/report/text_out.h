/* text_out.h - writes a program's own text safely. Kernel names, NVTX text and paths can hold any bytes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Control characters and invalid UTF-8 become \xNN, so that they cannot drive a terminal. Tabs become spaces. */
void put_safe(FILE *out, const char *text);
/* Breaks `text` at spaces, indenting the lines after the first. */
void put_wrapped(FILE *out, const char *text, int indent);
/* Invalid UTF-8 becomes U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
/* Writes and frees `root`. */
void put_json(FILE *out, json_t *root);
/* On a terminal, unless NO_COLOR is set. */
bool wants_colour(FILE *out);
