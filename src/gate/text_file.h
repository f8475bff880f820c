/* text_file.h - reads a file that a person or their tools saved. */
#pragma once

#include "base/memory.h"

/* Gives UTF-8 without a byte order mark, and with \n for each line's end. Returns NULL and sets *problem, which
 * names the file, if it cannot. */
char *text_file_read(struct arena *arena, const char *path, int most_mib, const char **problem);
