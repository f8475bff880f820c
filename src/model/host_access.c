#include "model/state.h"

void host_access_apply(struct model *model, const struct operation *op, const struct call *call)
{
    (void)model, (void)op, (void)call;
}
