#include "advice/pace/pacing.h"

#include "advice/pace/paced_stretch.h"

void pace_begin_trace(struct pace *pace)
{
    hmfree(pace->index_of_process);
    pace->traces++;
}

void pace_add_stretch(struct pace *pace, struct program *program)
{
    if (!hmget(pace->index_of_process, program->process->id)) {
        arrput(pace->processes,
               ((struct paced_process){program->process->pid, program->process->rank, pace->traces,
                                       program->process->id,
                                       .is_rank = model_is_rank(program->model, program->process->id)}));
        hmput(pace->index_of_process, program->process->id, arrlen(pace->processes));
    }
    struct paced_process *process = &pace->processes[hmget(pace->index_of_process, program->process->id) - 1];
    struct idle_time *activity = program->is_timed ? host_activity(program) : NULL;
    struct paced_stretch stretch = {pace, program, process, activity ? idle_times_of(program, activity) : NULL};
    if (program->is_between_spells && !program->is_timed)
        stretch.estimates = durations_apply(&process->durations, program, process->last_ns);
    phases_add_stretch(&stretch, activity);
    span_add_stretch(&stretch);
    process->calls += arrlen(program->steps) - 1;
    free(stretch.estimates);
    arrfree(activity);
    arrfree(stretch.idle);
}
