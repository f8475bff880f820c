/* A row for each call, as RFC 4180 has it. Scripts rely on the columns: add at the end, and never rename or remove.
 */
#include "report/export.h"
#include "report/text_out.h"

static const struct {
    const char *name, *sql;
    bool is_text;
} columns[] = {
    {"id", "c.id"},
    {"process_id", "c.process_id"},
    {"thread_id", "c.thread_id"},
    {"api", "coalesce(c.runtime_api, c.api)", true},
    {"action", "c.action", true},
    {"result", "c.result"},
    {"start_ns", "c.start_ns"},
    {"host_ns", "c.duration_ns"},
    {"stream_id", "c.stream_id"},
    {"capture_id", "c.capture_id"},
    {"gpu_start_ns", "(SELECT min(start_ns) FROM raw_activities WHERE call_id = c.id)"},
    {"gpu_ns", "(SELECT sum(duration_ns) FROM raw_activities WHERE call_id = c.id)"},
    {"kernel", "(SELECT kernel FROM launches WHERE call_id = c.id)", true},
    {"copy", "(SELECT source_class || ' to ' || target_class FROM copies WHERE call_id = c.id)", true},
    {"bytes", "coalesce((SELECT CAST(total(bytes) AS INTEGER) FROM copies WHERE call_id = c.id GROUP BY call_id), "
              "(SELECT bytes FROM memsets WHERE call_id = c.id))"},
    {"range", "(SELECT name FROM ranges WHERE id = c.range_id)", true},
    {"function", "c.function", true},
    {"file", "c.file", true},
    {"line", "c.line"},
};

/* A spreadsheet would run a cell that starts like a formula, and shows one that starts with ' as text. */
static void put_quoted_character(FILE *out, const char *at, const char *start)
{
    const char *first = start + strspn(start, " ");
    if (at == start && *first && strchr("=+-@", *first))
        fputc('\'', out);
    if (*at == '"')
        fputc('"', out);
    fputc(*at, out);
}

static void put_row(const struct cell *cells, void *out)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        fputs(i ? "," : "", out);
        if (cells[i].text && columns[i].is_text) {
            fputc('"', out);
            put_escaped(out, cells[i].text, put_quoted_character);
            fputc('"', out);
        } else if (cells[i].text) {
            fprintf(out, "%lld", (long long)cells[i].number);
        }
    }
    fputs("\r\n", out);
}

void export_csv(FILE *out, struct store *store)
{
    struct arena arena = {0};
    const char *sql = "SELECT";
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        fprintf(out, "%s%s", i ? "," : "", columns[i].name);
        sql = arena_format(&arena, "%s%s %s", sql, i ? "," : "", columns[i].sql);
    }
    fputs("\r\n", out);
    store_query(store, arena_format(&arena, "%s FROM calls c ORDER BY c.id", sql), put_row, out);
    arena_free(&arena);
}
