#include "config/yaml/syntax_errors.h"

#include "config/errors.h"

typedef struct {
    const char *problem; /* a part of libyaml's text */
    const char *hint;
    bool noticed_late; /* the mistake is where the construct starts, not where libyaml stopped */
} Advice;

static const Advice ADVICE[] = {
    {"tab character", "indent with spaces, not tabs", false},
    {"cannot start any token", "indent with spaces, not tabs, and put quotes around text that starts with @, ` or %",
     false},
    {"expected ',' or", "close every bracket; " HINT_QUOTE_IN_BRACKETS, false},
    {"unexpected ':'", "put a space after the colon, or quotes around the text", false},
    {"could not find expected ':'",
     "write key: value, with a space after the colon; indent the other lines of a long value", true},
    {"mapping values are not allowed",
     "check the indentation and the colon of this line and the one above; put quotes around text that has \": \"",
     false},
    {"unexpected end of stream", "close the quote that opens on this line", true},
    {"escape", "inside double quotes a backslash is written \\\\; inside single quotes it needs no escape", false},
    {"hexdecimal", "inside double quotes a backslash is written \\\\", false},
    {"", "line up the keys of a section, and put quotes around text that starts with punctuation, as in '[::1]:7809'",
     false},
};

static const Advice *advice_for(const char *problem)
{
    const Advice *advice = ADVICE;

    while (strstr(problem, advice->problem) == NULL) {
        advice++;
    }
    return advice;
}

unsigned line_at_offset(const char *text, size_t offset)
{
    unsigned line = 1;

    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
    }
    return line;
}

static bool has_text_after_quotes(const yaml_parser_t *parser, const yaml_event_t *previous)
{
    if (parser->error != YAML_PARSER_ERROR || previous->type != YAML_SCALAR_EVENT) {
        return false;
    }
    switch (previous->data.scalar.style) {
    case YAML_SINGLE_QUOTED_SCALAR_STYLE:
    case YAML_DOUBLE_QUOTED_SCALAR_STYLE:
        return previous->end_mark.line == parser->problem_mark.line;
    default:
        /* After a quoted key, libyaml first reports an empty value at the place of the extra text. */
        return previous->start_mark.index == parser->problem_mark.index;
    }
}

bool syntax_error_explain(const yaml_parser_t *parser, const GString *input, const yaml_event_t *previous,
                          GError **error)
{
    if (parser->problem == NULL) {
        return config_error_at(error, 1, "out of memory");
    }
    if (parser->error == YAML_READER_ERROR) {
        config_error_at(error, line_at_offset(input->str, MIN(parser->problem_offset, input->len)),
                        "the configuration is not UTF-8 text: %s", parser->problem);
        return error_hint(error, "save the file as UTF-8, without control characters");
    }
    const unsigned line = (unsigned)parser->problem_mark.line + 1;
    const unsigned column = (unsigned)parser->problem_mark.column + 1;
    const unsigned start_line = parser->context != NULL ? (unsigned)parser->context_mark.line + 1 : line;
    const Advice *advice = advice_for(parser->problem);

    if (has_text_after_quotes(parser, previous)) {
        config_error_at(error, line, "invalid YAML at column %u: there is text after a closing quote", column);
        return error_hint(error, "if it starts with a quote, put single quotes around all of it and double those "
                                 "inside, as in where: '\"Zone\" = ''north'''");
    }
    if (advice->noticed_late) {
        config_error_at(error, start_line, "invalid YAML: %s", parser->problem);
    } else if (start_line == line) {
        config_error_at(error, line, "invalid YAML at column %u: %s", column, parser->problem);
    } else {
        config_error_at(error, line, "invalid YAML: %s (%s from line %u)", parser->problem, parser->context,
                        start_line);
    }
    return error_hint(error, "%s", advice->hint);
}
