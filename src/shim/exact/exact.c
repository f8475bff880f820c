#include "shim/exact/exact.h"

void exact_call_begins(const struct call *call)
{
    (void)call;
}

void exact_call_returned(const struct call *call)
{
    (void)call;
}
