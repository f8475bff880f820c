/* paths.h - the file names that the shim and the tool must agree on. Nothing here allocates. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

/* Returns false if the result does not fit. */
bool path_format(char out[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);
/* Copies `file` without the parts "." and "..", and with a slash before each other one. The file need not exist.
 * Returns `plain`, which needs strlen(file) + 2 bytes. */
char *path_plain(char *plain, const char *file);
/* The name of the file that `path` leads to, by way of any symbolic links, with `suffix` added. Neither need exist.
 */
bool path_beside(char out[PATH_MAX], const char *path, const char *suffix);

/* CUAUDIT_OUTPUT, or the default name. */
const char *output_pattern_given(void) __attribute__((returns_nonnull));
/* Anchors a relative output pattern at the working folder, so that chdir and child processes do not move it. */
bool output_pattern_anchor(char out[PATH_MAX], const char *pattern);
/* Replaces %h, %p, %r and %% with host name, process id, rank and a percent sign. */
bool output_pattern_expand(char out[PATH_MAX], const char *pattern);
/* The pattern that expands to exactly `path`. */
bool output_pattern_quote(char out[PATH_MAX], const char *path);

/* Whether the file, or else its folder, is on a file system that other hosts may share. */
bool is_on_network(const char *path);

/* Whether the environment variable is there, and neither empty nor 0. */
bool variable_is_set(const char *variable);

/* The rank that a launcher gave this process, or -1. */
int launcher_rank(void);
/* Whether `entry`, a NAME=value string, sets one of the variables that launcher_rank() reads. */
bool is_rank_variable(const char *entry);

/* Finds `name` in ../`folder` from the file `self`, or else beside it. */
bool find_companion(char out[PATH_MAX], const char *self, const char *folder, const char *name);
/* Finds the file that execvp would run for `name`. */
bool find_on_path(char out[PATH_MAX], const char *name);

/* Differs once the open file has been changed or replaced. 0 if it is no regular file. */
uint64_t file_stamp(int fd);
