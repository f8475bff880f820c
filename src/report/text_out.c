#include "report/text_out.h"

#include <unistd.h>

#include "base/memory.h"

enum {
    LINE_COLUMNS = 100
};

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
static int read_character(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)*text;
    int length = lead < 0x80 ? 1 : __builtin_clz(~((unsigned)lead << 24));
    if (length > 4 || (length == 1 && lead >= 0x80))
        return 0;
    *code = length == 1 ? lead : lead & (0xff >> (length + 1));
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    return *code >= least[length] && *code <= 0x10ffff && (*code < 0xd800 || *code > 0xdfff) ? length : 0;
}

void put_safe(FILE *out, const char *text)
{
    for (text = or_empty(text); *text;) {
        uint32_t code = 0;
        int length = read_character(text, &code);
        bool printable = length && code >= 0x20 && (code < 0x7f || code > 0x9f);
        if (printable)
            fwrite(text, 1, length, out);
        else if (*text == '\t')
            fputs("    ", out);
        else
            fprintf(out, "\\x%02x", (uint8_t)*text);
        text += printable ? length : 1;
    }
}

void put_wrapped(FILE *out, const char *text, int indent)
{
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_COLUMNS)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length + strspn(text + length, " ");
    }
    fputc('\n', out);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = xcalloc(strlen(text) + 1, 3), *end = valid;
    while (*text) {
        uint32_t code;
        int length = read_character(text, &code);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    json_t *string = json_stringn(valid, end - valid);
    free(valid);
    return string;
}

void put_json(FILE *out, json_t *root)
{
    json_dumpf(root, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(root);
}

bool wants_colour(FILE *out)
{
    return isatty(fileno(out)) && !*or_empty(getenv("NO_COLOR")) && strcmp(or_empty(getenv("TERM")), "dumb") != 0;
}
