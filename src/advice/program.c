#include "advice/program.h"

void program_free(struct program *program)
{
    arrfree(program->steps);
    arrfree(program->sites);
    arrfree(program->streams);
    arrfree(program->context_ids);
    arrfree(program->context_devices);
    arrfree(program->thread_ids);
    arrfree(program->samples);
    arrfree(program->deps);
    hmfree(program->groups);
}
