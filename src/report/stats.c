#include "report/stats.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/units.h"
#include "model/windows.h"
#include "report/path_tables.h"
#include "report/text_out.h"
#include "report/verdict.h"
#include "trace/operators.h"
#include "trace/queries/totals.h"

enum figure {
    COUNT,
    HOST_NS,
    GPU_NS,
    BYTES,
    FIGURE_COUNT
};
enum {
    STATS_FORMAT = 1,
    LONGEST_NAME = 110,
    SECTION_RANGES = 3,
    SECTION_OPERATORS,
    SECTION_LINES,
    SECTION_PATH,
    SECTION_IDLE
};

static const struct {
    const char *key, *heading;
} figures[FIGURE_COUNT] = {
    {"count", "count"}, {"host_ns", "host time"}, {"gpu_ns", "GPU time"}, {"bytes", "bytes"}};

/* Totals of one name are added up. */
static const struct section {
    const char *key, *title;
    enum figure last_figure, rank_by; /* FIGURE_COUNT ranks by whichever time a row has. */
    struct cursor *(*query)(struct store *store);
} sections[] = {
    {"kernels", "kernel", GPU_NS, GPU_NS, totals_by_kernel},
    {"calls", "call", HOST_NS, HOST_NS, totals_by_entry_point},
    {"copies", "copy class", BYTES, HOST_NS, totals_by_copy_class},
    [SECTION_RANGES] = {"ranges", "NVTX range", GPU_NS, HOST_NS},
    [SECTION_OPERATORS] = {"operators", "operator", GPU_NS, GPU_NS},
    [SECTION_LINES] = {"lines", "your line", GPU_NS, GPU_NS},
    /* These two come from the replay. */
    [SECTION_PATH] = {"critical_path", "critical path", GPU_NS, FIGURE_COUNT},
    [SECTION_IDLE] = {"idle", "why the GPU was idle", GPU_NS, GPU_NS},
};

struct line {
    const char *name;
    int64_t figures[FIGURE_COUNT]; /* NO_VALUE where nothing was measured. */
};

struct table_of_lines {
    struct arena *arena;
    const struct section *section;
    struct line *lines;
    struct number_entry *line_of_name;
};

struct stats {
    struct arena arena;
    int64_t submitted, untimed; /* Launches, graph launches, copies and memsets. */
    struct time_window window;
    struct path_totals path;
    struct pace pace;
    struct table_of_lines tables[COUNT_OF(sections)];
};

struct stats *stats_create(void)
{
    struct stats *stats = xcalloc(1, sizeof *stats);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        stats->tables[i] = (struct table_of_lines){.arena = &stats->arena, .section = &sections[i]};
    return stats;
}

void stats_free(struct stats *stats)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        arrfree(stats->tables[i].lines);
        hmfree(stats->tables[i].line_of_name);
    }
    pace_free(&stats->pace);
    arena_free(&stats->arena);
    free(stats);
}

static void add_total(struct table_of_lines *table, const struct total *total)
{
    const char *name = total->name ? total->name : "(unnamed)";
    const int64_t values[FIGURE_COUNT] = {total->count, total->host_ns, total->gpu_ns, total->bytes};
    uint64_t key = hash_text(0, name);
    if (!hmget(table->line_of_name, key)) {
        arrput(table->lines,
               ((struct line){arena_text(table->arena, name), {NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE}}));
        hmput(table->line_of_name, key, arrlen(table->lines));
    }
    int64_t *sums = table->lines[hmget(table->line_of_name, key) - 1].figures;
    for (enum figure i = 0; i <= table->section->last_figure; i++)
        sums[i] = add_measured(sums[i], values[i]);
}

static void add_range(const struct total *total, void *data)
{
    add_total(&((struct stats *)data)->tables[SECTION_RANGES], total);
}

static void add_path_row(const struct path_row *row, void *data)
{
    struct stats *stats = data;
    struct total total = {row->name, (int64_t)(row->count + 0.5), NO_VALUE, NO_VALUE, NO_VALUE};
    *(row->is_on_gpu ? &total.gpu_ns : &total.host_ns) = row->duration_ns;
    add_total(&stats->tables[row->is_idle ? SECTION_IDLE : SECTION_PATH], &total);
}

static void add_stacks(struct stats *stats, struct model *model)
{
    struct arena names = {0};
    struct stack_total *sums = totals_by_stack(model_store(model));
    for (const struct stack_total *sum = sums; sum && sum < sums + hmlen(sums); sum++) {
        const struct stack *stack = model_stack(model, sum->key);
        const struct frame *site = stack_site(stack);
        struct total total = {stack_operator(&names, stack), sum->count, sum->host_ns, sum->gpu_ns};
        if (total.name)
            add_total(&stats->tables[SECTION_OPERATORS], &total);
        if (site && site->origin == ORIGIN_OWN && site->at.file) {
            total.name = arena_format(&names, "%s:%" PRId64 " in %s", path_base(site->at.file), site->at.line,
                                      or_empty(site->at.function));
            add_total(&stats->tables[SECTION_LINES], &total);
        }
    }
    hmfree(sums);
    arena_free(&names);
}

void stats_add_trace(struct stats *stats, struct store *store, const struct model_options *options)
{
    struct model *model = model_create(store, options);
    struct timing_coverage coverage = count_submissions(store);
    stats->window = options->window;
    stats->submitted += coverage.calls;
    stats->untimed += coverage.untimed;
    for (size_t i = 0; sections[i].query; i++)
        cursor_each(struct total, total, sections[i].query(store))
            add_total(&stats->tables[i], &total);
    totals_of_ranges(store, add_range, stats);
    add_stacks(stats, model);
    path_tables_add(model, &stats->pace, &stats->path, add_path_row, stats);
    model_free(model);
}

static int64_t figure_of(const struct line *line, enum figure figure)
{
    if (figure < FIGURE_COUNT)
        return line->figures[figure];
    return line->figures[line->figures[HOST_NS] == NO_VALUE ? GPU_NS : HOST_NS];
}

static int costliest_first(const void *left, const void *right, void *data)
{
    const struct line *a = left, *b = right;
    const enum figure order[] = {((const struct section *)data)->rank_by, HOST_NS, COUNT};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (figure_of(a, order[i]) != figure_of(b, order[i]))
            return figure_of(a, order[i]) > figure_of(b, order[i]) ? -1 : 1;
    return strcmp(a->name, b->name);
}

static const struct line *ranked(struct table_of_lines *table)
{
    if (table->lines)
        qsort_r(table->lines, arrlenu(table->lines), sizeof *table->lines, costliest_first, (void *)table->section);
    return table->lines;
}

static struct quantity format_figure(enum figure figure, int64_t value)
{
    struct quantity plain = {"-"};
    if (value != NO_VALUE && figure != COUNT)
        return figure == BYTES ? format_bytes(value) : format_duration(value);
    if (value != NO_VALUE)
        snprintf(plain.text, sizeof plain.text, "%lld", (long long)value);
    return plain;
}

static void write_table(FILE *out, struct table_of_lines *table, size_t top)
{
    const struct line *lines = ranked(table);
    size_t count = arrlenu(lines), shown = top && top < count ? top : count;
    for (enum figure i = 0; i <= table->section->last_figure; i++)
        fprintf(out, "%11s ", figures[i].heading);
    fprintf(out, " %s\n", table->section->title);
    for (const struct line *line = lines; line < lines + shown; line++) {
        for (enum figure i = 0; i <= table->section->last_figure; i++)
            fprintf(out, "%11s ", format_figure(i, line->figures[i]).text);
        put_safe(out, arena_format(table->arena, " %.*s%s", LONGEST_NAME, line->name,
                                   strlen(line->name) > LONGEST_NAME ? "..." : ""));
        fputc('\n', out);
    }
    if (shown < count)
        fprintf(out, "%11s  and %zu more; --top 0 shows all\n", "...", count - shown);
}

void stats_write_text(FILE *out, struct stats *stats, size_t top)
{
    const char *window = window_sentence(&stats->arena, stats->window);
    const char **sentences = verdict_sentences(&stats->arena, &stats->pace), *gap = sentences || window ? "\n" : "";
    if (window)
        fprintf(out, "%s\n", window);
    arr_each(sentence, sentences) {
        put_safe(out, arena_format(&stats->arena, "time: %s", *sentence));
        fputc('\n', out);
    }
    arrfree(sentences);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!stats->tables[i].lines)
            continue;
        fputs(gap, out);
        write_table(out, &stats->tables[i], top);
        gap = "\n";
    }
    const struct paced_process *longest = pace_longest_process(&stats->pace);
    if (stats->path.traced_ns && stats->path.has_spells)
        fprintf(out,
                "\nthe critical path and the idle time cover only the spells of --light: %s traced, %s replayed\n",
                format_duration(stats->path.traced_ns).text, format_duration(stats->path.replayed_ns).text);
    else if (stats->path.traced_ns && arrlen(stats->pace.processes) > 1 && longest)
        fprintf(
            out,
            "\nfrom the first GPU work to the last: %s in the longest process; the tables add up %td processes\n",
            format_duration(longest->span_ns).text, arrlen(stats->pace.processes));
    else if (stats->path.traced_ns)
        fprintf(out, "\nfrom the first GPU work to the last: %s traced, %s replayed\n",
                format_duration(stats->path.traced_ns).text, format_duration(stats->path.replayed_ns).text);
    if (stats->path.unfaithful_ns)
        fprintf(out, "the critical path leaves out %s whose replay is too far off\n",
                format_duration(stats->path.unfaithful_ns).text);
    if (stats->untimed)
        fprintf(out,
                "\n%lld of %lld launches, copies and memsets have no GPU time, and are missing from those sums\n",
                (long long)stats->untimed, (long long)stats->submitted);
}

static json_t *json_of_window(struct time_window window)
{
    return json_pack("{s:I, s:o}", "delay_ns", (json_int_t)window.delay_ns, "duration_ns",
                     window.duration_ns ? json_integer(window.duration_ns) : json_null());
}

void stats_write_json(FILE *out, struct stats *stats)
{
    json_t *root = json_pack("{s:i, s:I, s:I}", "format", STATS_FORMAT, "submitted", (json_int_t)stats->submitted,
                             "untimed", (json_int_t)stats->untimed);
    if (time_window_is_set(stats->window))
        json_object_set_new(root, "window", json_of_window(stats->window));
    json_object_set_new(root, "traced_ns",
                        stats->path.traced_ns ? json_integer(stats->path.traced_ns) : json_null());
    json_object_set_new(root, "replayed_ns",
                        stats->path.traced_ns ? json_integer(stats->path.replayed_ns) : json_null());
    const struct paced_process *longest = pace_longest_process(&stats->pace);
    json_object_set_new(root, "span_ns", longest ? json_integer(longest->span_ns) : json_null());
    json_object_set_new(root, "phases", verdict_json(&stats->pace));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        json_t *rows = json_array();
        const struct line *lines = ranked(&stats->tables[i]);
        arr_each(line, lines) {
            json_t *row = json_pack("{s:o}", "name", json_text(line->name));
            for (enum figure figure = 0; figure <= sections[i].last_figure; figure++) {
                int64_t value = line->figures[figure];
                json_object_set_new(row, figures[figure].key,
                                    value == NO_VALUE ? json_null() : json_integer(value));
            }
            json_array_append_new(rows, row);
        }
        json_object_set_new(root, sections[i].key, rows);
    }
    put_json(out, root);
}
