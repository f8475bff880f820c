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

static int run(int argc, char **argv)
{
    next_option(&command_explain, argc, argv, ":", (const struct option[]){{0}});
    if (argc - optind > 1)
        return complain("explain takes one rule");
    const struct rule *rule = optind < argc ? rule_find(argv[optind]) : NULL;
    if (optind < argc && !rule)
        return complain("unknown rule '%s'; cuaudit explain lists them", argv[optind]);
    if (rule) {
        printf("%s\n\n", rule->id);
        put_entry(HEADING_COLUMNS, "What", rule->what);
        put_entry(HEADING_COLUMNS, "Why", rule->why);
        put_entry(HEADING_COLUMNS, "Fix", rule->fix);
        put_entry(HEADING_COLUMNS, "Limits", rule->limits);
    }
    for (const struct rule *const *each = rules; !rule && *each; each++)
        put_entry(ID_COLUMNS, (*each)->id, (*each)->what);
    return close_output(stdout, NULL, EXIT_CLEAN);
}

const struct command command_explain = {
    .name = "explain",
    .summary = "list the rules, or explain one",
    .help = "usage: cuaudit explain [RULE]\n\nLists the rules, or says what one finds, why it matters and how to "
            "fix it.\n",
    .run = run,
};
