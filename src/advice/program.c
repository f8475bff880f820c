#include "advice/program.h"

const struct reach *program_keep_reach(struct program *program, const struct reach *reach)
{
    int64_t key = (int64_t)reach_hash(reach);
    struct reach *kept = hmget(program->reaches, key);
    if (!kept) {
        kept = map_state(&program->arena, program->reaches, key);
        arrsetcap(kept->spans, arrlenu(reach->spans));
        reach_copy(kept, reach);
    }
    return kept;
}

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
    map_each(reach, program->reaches)
        arrfree(reach->spans);
    hmfree(program->reaches);
    arena_free(&program->arena);
}
