#include "cli/cli.h"
#include "report/text_out.h"
#include "rules/rule.h"

enum {
    ID_COLUMNS = 24,
    HEADING_COLUMNS = 8
};

static void put_entry(int columns, const char *heading, const char *text)
{
    printf("%-*s", columns, heading);
    put_wrapped(stdout, text, columns);
}

static void put_section(const char *heading, const char *text)
{
    printf("\n## %s\n\n", heading);
    put_markdown(stdout, text);
    putchar('\n');
}

/* The pages in docs/rules. */
static void put_page(const struct rule *rule)
{
    printf("# %s\n\n", rule->id);
    put_markdown(stdout, rule->what);
    putchar('\n');
    put_section("Why", rule->why);
    put_section("Fix", rule->fix);
    put_section("Limits", rule->limits);
}

static void put_index(void)
{
    puts("# The rules, a page each\n\n| Rule | Finds |\n|---|---|");
    for (const struct rule *const *rule = rules; *rule; rule++) {
        printf("| [`%s`](%s.md) | ", (*rule)->id, (*rule)->id);
        put_markdown(stdout, (*rule)->what);
        puts(" |");
    }
}

static void put_text(const struct rule *rule)
{
    if (rule) {
        printf("%s\n\n", rule->id);
        put_entry(HEADING_COLUMNS, "What", rule->what);
        put_entry(HEADING_COLUMNS, "Why", rule->why);
        put_entry(HEADING_COLUMNS, "Fix", rule->fix);
        put_entry(HEADING_COLUMNS, "Limits", rule->limits);
    }
    for (const struct rule *const *each = rules; !rule && *each; each++)
        put_entry(ID_COLUMNS, (*each)->id, (*each)->what);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'}, {0}};
    bool is_markdown = false;
    while (next_option(&command_explain, argc, argv, ":", options) != -1)
        is_markdown = format_among(optarg, "text or markdown");
    if (argc - optind > 1)
        return complain("explain takes one rule");
    const struct rule *rule = optind < argc ? rule_find(argv[optind]) : NULL;
    if (optind < argc && !rule)
        return complain("unknown rule '%s'; cuaudit explain lists them", argv[optind]);
    if (!is_markdown)
        put_text(rule);
    else if (rule)
        put_page(rule);
    else
        put_index();
    return close_output(stdout, NULL, EXIT_CLEAN);
}

const struct command command_explain = {
    .name = "explain",
    .summary = "list the rules, or explain one",
    .help = "usage: cuaudit explain [RULE] [--format text|markdown]\n\n"
            "Lists the rules, or says what one finds, why it matters and how to fix it.\n",
    .run = run,
};
