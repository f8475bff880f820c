/* ptx.c - reads the declarations in PTX text: kernels with their parameters, and global variables. */
#include "driver.h"

#include <ctype.h>

/* A word, or one character of punctuation. Empty at the end of the text. */
struct token {
    const char *start;
    size_t length;
};

/* Each distinct text is parsed once. */
struct program {
    char *text;
    struct symbol *symbols;
    struct program *next;
};

static struct program *programs;

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '.' || c == '%';
}

static void advance(struct token *token)
{
    const char *at = token->start + token->length;
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\n");
        else if (strncmp(at, "/*", 2) == 0)
            at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
        else
            break;
    }
    size_t length = 0;
    while (is_word_character(at[length]))
        length++;
    *token = (struct token){at, length || !*at ? length : 1};
}

static bool is(const struct token *token, const char *text)
{
    return token->length == strlen(text) && strncmp(token->start, text, token->length) == 0;
}

static bool accept(struct token *token, const char *text)
{
    bool matches = is(token, text);
    if (matches)
        advance(token);
    return matches;
}

static size_t take_number(struct token *token)
{
    size_t number = strtoull(token->start, NULL, 0);
    advance(token);
    return number;
}

struct declaration {
    struct token name;
    size_t size, alignment;
};

/* Reads "[.align N] .type name[M]". */
static bool take_declaration(struct token *token, struct declaration *out)
{
    *out = (struct declaration){0};
    while (*token->start == '.') {
        if (accept(token, ".align")) {
            size_t alignment = take_number(token);
            /* After the type, it describes what a pointer points to. */
            out->alignment = out->size ? out->alignment : alignment;
            continue;
        }
        if (token->length > 2 && strchr("busf", token->start[1]) && isdigit((unsigned char)token->start[2]))
            out->size = strtoul(token->start + 2, NULL, 10) / 8;
        advance(token);
    }
    out->alignment = out->alignment ?: out->size;
    out->name = *token;
    advance(token);
    while (accept(token, "[")) {
        out->size *= take_number(token);
        if (!accept(token, "]"))
            return false;
    }
    return out->size > 0 && is_word_character(*out->name.start);
}

static struct symbol *symbol_new(struct program *program, const struct token *name)
{
    struct symbol *symbol = must(calloc(1, sizeof(*symbol)));
    symbol->name = must(strndup(name->start, name->length));
    symbol->next = program->symbols;
    program->symbols = symbol;
    return symbol;
}

static bool take_kernel(struct token *token, struct program *program)
{
    struct symbol *kernel = symbol_new(program, token);
    kernel->is_kernel = true;
    kernel->max_threads = MAX_BLOCK_THREADS;
    advance(token);
    if (accept(token, "(")) {
        while (accept(token, ".param")) {
            struct declaration declaration;
            if (!take_declaration(token, &declaration))
                return false;
            size_t offset = round_up(kernel->size, declaration.alignment);
            kernel->parameters =
                must(reallocarray(kernel->parameters, kernel->parameter_count + 1, sizeof(struct parameter)));
            kernel->parameters[kernel->parameter_count++] = (struct parameter){offset, declaration.size};
            kernel->size = offset + declaration.size;
            accept(token, ",");
        }
        if (!accept(token, ")"))
            return false;
    }
    while (token->length && !is(token, "{")) {
        if (accept(token, ".maxntid")) {
            kernel->max_threads = take_number(token);
            while (accept(token, ","))
                kernel->max_threads *= take_number(token);
        } else {
            advance(token);
        }
    }
    return token->length > 0;
}

static bool take_program(struct program *program)
{
    struct token token = {program->text, 0};
    int depth = 0;
    advance(&token);
    while (token.length) {
        struct declaration variable;
        if (depth == 0 && accept(&token, ".entry")) {
            if (!take_kernel(&token, program))
                return false;
        } else if (depth == 0 && accept(&token, ".global")) {
            if (!take_declaration(&token, &variable))
                return false;
            symbol_new(program, &variable.name)->size = variable.size;
        } else {
            depth += is(&token, "{") + is(&token, "(") - is(&token, "}") - is(&token, ")");
            advance(&token);
        }
    }
    return depth == 0;
}

static void program_free(struct program *program)
{
    for (struct symbol *symbol = program->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        free(symbol->name);
        free(symbol->parameters);
        free(symbol);
    }
    free(program->text);
    free(program);
}

CUresult ptx_parse(const char *text, const struct symbol **first)
{
    REQUIRE(strstr(text, ".version"), INVALID_IMAGE, "The image is not PTX text");
    struct program *program = programs;
    while (program && strcmp(program->text, text) != 0)
        program = program->next;
    if (!program) {
        program = must(calloc(1, sizeof(*program)));
        program->text = must(strdup(text));
        if (!take_program(program)) {
            program_free(program);
            return REFUSE(INVALID_PTX, "A declaration in the PTX text is malformed");
        }
        program->next = programs;
        programs = program;
    }
    *first = program->symbols;
    return CUDA_SUCCESS;
}
