#include "report/path_tables.h"

#include "advice/blame.h"
#include "advice/program_reader.h"

struct tables {
    struct path_totals *totals;
    void (*visit)(const struct path_row *row, void *data);
    void *data;
    struct blamer blamer;
};

static void visit_stretch(const struct stretch *stretch, void *data)
{
    struct tables *tables = data;
    const struct program *program = tables->blamer.program;
    bool is_on_gpu = stretch->kind == STRETCH_WORK || stretch->kind >= STRETCH_BETWEEN_WORK;
    tables->visit(&(struct path_row){blame_stretch(&tables->blamer, stretch).text, program->weight,
                                     weighed(program, stretch->duration_ns), false, is_on_gpu},
                  tables->data);
    if (stretch->idle_ns)
        tables->visit(&(struct path_row){blame_idle_stretch(&tables->blamer, stretch).text, program->weight,
                                         weighed(program, stretch->idle_ns), true, true},
                      tables->data);
}

static void add_stretch(struct program *program, void *data)
{
    struct tables *tables = data;
    struct path_totals *totals = tables->totals;
    struct replay replay = replay_create(program);
    struct arena texts = {0};
    tables->blamer = (struct blamer){program, &texts};
    totals->has_spells |= program->has_spells;
    totals->traced_ns = add_saturated(totals->traced_ns, weighed(program, replay.traced_ns));
    totals->replayed_ns = add_saturated(totals->replayed_ns, weighed(program, replay.replayed_ns));
    if (replay.is_faithful)
        replay_walk_path(&replay, visit_stretch, tables);
    else
        totals->unfaithful_ns = add_saturated(totals->unfaithful_ns, weighed(program, replay.traced_ns));
    blamer_free(&tables->blamer);
    arena_free(&texts);
    replay_free(&replay);
}

void path_tables_add(struct model *model, struct pace *pace, struct path_totals *totals,
                     void (*visit)(const struct path_row *row, void *data), void *data)
{
    struct analysis *analysis = analysis_create(model);
    programs_read(analysis, pace, add_stretch, &(struct tables){totals, visit, data});
    analysis_free(analysis);
}
