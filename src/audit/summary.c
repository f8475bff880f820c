#include "audit/summary.h"

#include "audit/registry.h"

#define VALUE(field) SNAPSHOT_VALUE(snapshot, field)
#define TEXT(field) snapshot_text(snapshot, &(field))
#define NUMBERS(array) SNAPSHOT_ARRAY(snapshot, array)
#define EACH_ITEM(item, array) SNAPSHOT_EACH(snapshot, item, array)
#define BELOW(index, count) (snapshot->is_short |= (uint64_t)(index) >= (uint64_t)(count))

static void code_texts(struct snapshot *snapshot, const char ***texts)
{
    EACH_ITEM(text, *texts) {
        TEXT(*text);
        *text = or_empty(*text);
    }
}

/* Findings */

static void code_frame(struct snapshot *snapshot, struct site_frame *frame)
{
    TEXT(frame->function), TEXT(frame->file), TEXT(frame->source), TEXT(frame->module);
    VALUE(frame->line), VALUE(frame->offset), VALUE(frame->origin);
}

static void code_site(struct snapshot *snapshot, struct site *site)
{
    TEXT(site->role), TEXT(site->label), TEXT(site->call), TEXT(site->kernel), TEXT(site->range);
    code_frame(snapshot, &site->at);
    EACH_ITEM(frame, site->stack)
        code_frame(snapshot, frame);
}

static void code_keys(struct snapshot *snapshot, struct arena *arena, struct finding *finding)
{
    uint64_t *values = NULL;
    for (const struct stable_key *key = finding->stable_keys; key; key = key->next)
        arrput(values, key->value);
    NUMBERS(values);
    for (ptrdiff_t i = snapshot->is_loading ? arrlen(values) : 0; i-- > 0;)
        finding->stable_keys =
            arena_copy(arena, &(struct stable_key){values[i], finding->stable_keys}, sizeof(struct stable_key));
    arrfree(values);
}

static void code_advice(struct snapshot *snapshot, const struct audit *audit, struct finding *finding)
{
    VALUE(finding->has_saving), VALUE(finding->is_conditional), VALUE(finding->is_unverified);
    VALUE(finding->is_out_of_reach), VALUE(finding->saving_ns), VALUE(finding->last_saving_ns);
    VALUE(finding->steady_saving_ns), VALUE(finding->advice.stretches), VALUE(finding->advice.place);
    VALUE(finding->advice.processes), VALUE(finding->advice.saving), VALUE(finding->advice.caveats);
    NUMBERS(finding->advice.phases);
    arr_each(phase, finding->advice.phases)
        BELOW(*phase - 1, arrlen(audit->savings.pace.phases));
    code_texts(snapshot, &finding->advice.names);
    code_texts(snapshot, &finding->advice.repairs);
}

static void code_finding(struct snapshot *snapshot, struct audit *audit, struct finding *finding)
{
    const char *rule = snapshot->is_loading ? NULL : finding->rule->id;
    TEXT(rule);
    finding->rule = rule_find(or_empty(rule));
    snapshot->is_short |= !finding->rule;
    VALUE(finding->severity), VALUE(finding->count), VALUE(finding->bytes), VALUE(finding->host_ns);
    VALUE(finding->place_key), VALUE(finding->hidden_by), VALUE(finding->verdict), VALUE(finding->place_pair);
    TEXT(finding->message), TEXT(finding->fix), TEXT(finding->routine), TEXT(finding->variant);
    TEXT(finding->library_line);
    code_texts(snapshot, &finding->details);
    code_texts(snapshot, &finding->tests);
    NUMBERS(finding->ranks);
    EACH_ITEM(site, finding->sites)
        code_site(snapshot, site);
    code_keys(snapshot, &audit->arena, finding);
    code_advice(snapshot, audit, finding);
}

/* Time */

static void code_pace(struct snapshot *snapshot, struct pace *pace)
{
    EACH_ITEM(phase, pace->phases) {
        VALUE(phase->process), VALUE(phase->count), VALUE(phase->warm_up_count), VALUE(phase->warm_up_ns);
        VALUE(phase->measured_count), VALUE(phase->measured_ns), VALUE(phase->lacks_times), VALUE(phase->idle_ns);
        VALUE(phase->timed_count), VALUE(phase->timed_ns), VALUE(phase->estimated_count),
            VALUE(phase->estimated_busy_ns);
        VALUE(phase->copy_ns), VALUE(phase->collective_ns), VALUE(phase->other_work_ns);
        TEXT(phase->place), TEXT(phase->host_code_place), VALUE(phase->host_code_ns);
    }
    EACH_ITEM(process, pace->processes) {
        VALUE(process->pid), VALUE(process->rank), VALUE(process->span_ns), VALUE(process->busy_ns);
        VALUE(process->is_rank);
        NUMBERS(process->phases);
        arr_each(index, process->phases)
            BELOW(*index, arrlen(pace->phases));
    }
    arr_each(phase, pace->phases)
        BELOW(phase->process, arrlen(pace->processes));
}

static void code_savings(struct snapshot *snapshot, struct savings *savings)
{
    VALUE(savings->is_known), VALUE(savings->saving), VALUE(savings->busy);
    code_pace(snapshot, &savings->pace);
    SNAPSHOT_MAP(snapshot, savings->runners_at_place);
}

/* Ranks */

static void code_member(struct snapshot *snapshot, const struct job *job, struct member *member)
{
    VALUE(member->communicator), VALUE(member->rank), VALUE(member->size), VALUE(member->first_sequence);
    VALUE(member->process), VALUE(member->transport);
    BELOW(member->process, arrlen(job->processes));
    EACH_ITEM(track, member->tracks) {
        VALUE(track->peer), VALUE(track->is_send), VALUE(track->is_counted), VALUE(track->first_ns);
        VALUE(track->last_ns), VALUE(track->untimed_ns);
        NUMBERS(track->turns);
        BELOW(0, arrlen(track->turns));
        arr_each(turn, track->turns)
            BELOW(turn->shape, arrlen(job->shapes));
    }
}

static void code_job(struct snapshot *snapshot, struct job *job)
{
    EACH_ITEM(place, job->places) {
        VALUE(place->key), VALUE(place->line_key), VALUE(place->path_key), TEXT(place->test);
        code_site(snapshot, &place->site);
    }
    NUMBERS(job->shapes);
    arr_each(shape, job->shapes)
        BELOW(shape->place, arrlen(job->places));
    EACH_ITEM(process, job->processes) {
        VALUE(process->rank), VALUE(process->start_ns), VALUE(process->seen_ns), VALUE(process->ending);
        VALUE(process->is_whole), VALUE(process->has_many_ranks), VALUE(process->whereabouts);
        VALUE(process->has_succeeded), VALUE(process->has_aborted), VALUE(process->is_in_call),
            VALUE(process->total_ns);
        BELOW(process->whereabouts, arrlen(job->places));
        NUMBERS(process->pastimes);
        arr_each(pastime, process->pastimes)
            BELOW(pastime->place, arrlen(job->places));
    }
    EACH_ITEM(member, job->members)
        code_member(snapshot, job, member);
}

/* The rest */

static void code_troubles(struct snapshot *snapshot, struct audit *audit)
{
    code_texts(snapshot, &audit->coverage.blind_spots);
    VALUE(audit->coverage.loss_count), TEXT(audit->coverage.incomplete), VALUE(audit->coverage.is_whole_so_far);
    code_texts(snapshot, &audit->suspects.kernel_globs);
    VALUE(audit->suspects.needs_host_races);
    EACH_ITEM(thread, audit->blocked) {
        VALUE(thread->pid), VALUE(thread->tid), VALUE(thread->rank), TEXT(thread->name), VALUE(thread->is_running);
        VALUE(thread->elapsed_ns), VALUE(thread->more_awaited);
        code_site(snapshot, &thread->call);
        EACH_ITEM(site, thread->awaited)
            code_site(snapshot, site);
    }
    EACH_ITEM(incident, audit->incidents)
        VALUE(incident->kind), TEXT(incident->program), TEXT(incident->label), TEXT(incident->signal),
            TEXT(incident->text);
}

static void code_machine(struct snapshot *snapshot, struct audit *audit)
{
    VALUE(audit->device_memory), VALUE(audit->pinned.host_memory_bytes);
    NUMBERS(audit->pinned.changes);
    EACH_ITEM(class, audit->copy_classes) {
        TEXT(class->name), VALUE(class->count), VALUE(class->bytes), VALUE(class->gpu_ns), VALUE(class->best_ns);
        VALUE(class->peak_bytes_per_ns);
    }
}

bool summary_snapshot(struct audit *audit, struct snapshot *snapshot)
{
    VALUE(audit->operations), VALUE(audit->processes), VALUE(audit->traces), TEXT(audit->empty_trace);
    code_troubles(snapshot, audit);
    code_machine(snapshot, audit);
    code_savings(snapshot, &audit->savings);
    code_job(snapshot, &audit->job);
    EACH_ITEM(finding, audit->collected.items) {
        *finding = snapshot->is_loading ? arena_alloc(&audit->arena, sizeof **finding) : *finding;
        code_finding(snapshot, audit, *finding);
    }
    return !snapshot->is_short;
}
