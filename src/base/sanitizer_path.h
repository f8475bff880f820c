/* sanitizer_path.h - where the Sanitizer API is, for the shim to load and the tool to check beforehand. */
#pragma once

#include "base/paths.h"

#define SANITIZER_MISSING \
    "--exact needs libsanitizer-public.so, which comes with compute-sanitizer: install the CUDA toolkit or " \
    "conda-forge's cuda-sanitizer-api, or set CUAUDIT_SANITIZER to the file"

bool find_sanitizer(char out[PATH_MAX]);
