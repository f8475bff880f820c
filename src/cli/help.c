#include "cli/help.h"

#include "cli/complain.h"
#include "cli/output_file.h"

/* Where the help of each option starts. */
enum {
    MAIN_HELP_COLUMN = 17,
    HELP_COLUMN = 24
};

const char *command_usage(struct arena *arena, enum command_id command)
{
    const char *name = commands[command].name, *usage = commands[command].usage;
    return arena_format(arena, "cuaudit%s%s%s%s", name ? " " : "", or_empty(name), usage ? " " : "",
                        or_empty(usage));
}

static const char *fill_in(struct arena *arena, const char *text, const char *blank, const char *filling)
{
    const char *at = strstr(text, blank);
    return at ? arena_format(arena, "%.*s%s%s", (int)(at - text), text, filling, at + strlen(blank)) : text;
}

const char *option_help(struct arena *arena, const struct cli_option *option)
{
    const struct words *choices = option->value.choices ? option->value.choices : option->key.choices;
    const char *text = or_empty(option->help);
    if (option->default_value)
        text = fill_in(arena, text, "{default}", option->default_value);
    if (!choices)
        return text;
    text = fill_in(arena, text, "{choices}", list_choices(arena, choices, NULL));
    return fill_in(arena, text, "{marked choices}", list_choices(arena, choices, option->default_value));
}

/* Indents the lines after the first. */
static void put_lines(const char *text, int indent)
{
    for (; *text; text++) {
        putchar(*text);
        if (*text == '\n')
            printf("%*s", indent, "");
    }
    putchar('\n');
}

static void put_option(struct arena *arena, const struct cli_option *option, int help_column)
{
    const struct value_type *key = &option->key, *value = &option->value;
    int column =
        option->letter ? printf("  -%c, --%s", option->letter, option->name) : printf("      --%s", option->name);
    if (key->kind != VALUE_NONE)
        column += printf(" %s=%s", key->placeholder, value->placeholder);
    else if (value->kind != VALUE_NONE)
        column += printf(" %s", value->placeholder);
    if (column >= help_column) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", help_column - column, "");

    const char *text = option_help(arena, option);
    for (unsigned i = 0; value->meanings && i < value->choices->count; i++)
        text = arena_format(arena, "%s%s%s: %s", text, *text ? "\n" : "", value->choices->names[i],
                            value->meanings[i]);
    put_lines(text, help_column);
}

/* The heading is left out if there is no option to show. */
static void put_options(struct arena *arena, enum command_id command, const char *heading, int help_column)
{
    options_each(option, command) {
        if (option->is_hidden)
            continue;
        fputs(heading, stdout);
        heading = "";
        put_option(arena, option, help_column);
    }
}

static void put_main_help(struct arena *arena)
{
    printf("%s\n\nusage: %s\n\ncommands:\n", commands[COMMAND_MAIN].description,
           command_usage(arena, COMMAND_MAIN));
    for (enum command_id command = COMMAND_MAIN + 1; command < COMMAND_COUNT; command++)
        if (!commands[command].is_hidden)
            printf("  %-*s%s\n", MAIN_HELP_COLUMN - 2, commands[command].name, commands[command].summary);
    put_options(arena, COMMAND_MAIN, "\noptions:\n", MAIN_HELP_COLUMN);
}

int show_help(enum command_id command)
{
    struct arena arena = {0};
    if (command == COMMAND_MAIN) {
        put_main_help(&arena);
    } else {
        printf("usage: %s\n\n%s\n", command_usage(&arena, command), commands[command].description);
        put_options(&arena, command, "\n", HELP_COLUMN);
    }
    if (commands[command].exit_status) {
        putchar('\n');
        int indent = printf("exit status: ");
        put_lines(commands[command].exit_status, indent);
    }
    arena_free(&arena);
    return close_output(stdout, NULL, EXIT_CLEAN);
}
