/* fix_texts.h - the fixes whose words depend on the framework that the reader uses. */
#pragma once

#include "trace/frameworks.h"

enum fix {
    /* These are formats. */
    FIX_WAIT_FOR_STREAM,
    FIX_WAIT_ON_HOST,
    FIX_TIME_ON_STREAM,

    FIX_KEEP_FOR_GRAPH,
    FIX_OUT_OF_CAPTURE,
    FIX_LASTING_HOST_BUFFER,
    FIX_LET_GO,
    FIX_ASYNC_COPY,
    FIX_COPY_ON_OWN_STREAM,
    FIX_OWN_STREAM,
    FIX_OVERLAP_COLLECTIVE,
    FIX_USE_GRAPH,
    FIX_SPLIT_GRAPH,
    FIX_LOAD_EARLY,
    FIX_COMPILE_ONCE,
    FIX_GATHER_COPIES,
    FIX_UPLOAD_ONCE,
    FIX_KEEP_ON_GPU,
    FIX_PIN_UPLOAD,
    FIX_PIN_BLOCKING_UPLOAD,
    FIX_PIN_DOWNLOAD,
    FIX_READ_BACK_LATER
};

const char *fix_text(enum fix fix, enum framework framework);
