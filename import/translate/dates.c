/* Translates @DATE (OUTPUT_FORMAT, INPUT_FORMAT, INPUT [, INPUT_FORMAT, INPUT]...). */
#include "import/translate/translator.h"

#include <string.h>

/* The format for to_char() and to_timestamp(), or NULL. A century or a year of two digits on its own is left as <C> or
 * <Y>. Longer descriptors come before those that they start with. */
static const char *translate_format(Arena *arena, const Formula *format)
{
    static const char *const descriptors[][2] = {
        {"YYYY", "YYYY"}, {"MMM", "MON"}, {"MM", "MM"},     {"DOY", "DDD"}, {"DD", "DD"},  {"HH", "HH24"},
        {"MI", "MI"},     {"SS", "SS"},   {"FFFFFF", "US"}, {"FFF", "MS"},  {"CC", "<C>"}, {"YY", "<Y>"},
    };
    g_autoptr(GString) result = g_string_new(NULL);

    for (const char *at = format->text; format->kind == FORMULA_STRING && *at != '\0';) {
        size_t i = 0;

        while (i < G_N_ELEMENTS(descriptors) &&
               g_ascii_strncasecmp(at, descriptors[i][0], strlen(descriptors[i][0])) != 0) {
            i++;
        }
        if (i < G_N_ELEMENTS(descriptors)) {
            g_string_append(result, descriptors[i][1]);
            at += strlen(descriptors[i][0]);
        } else if (strchr("-/:., ", *at) != NULL) {
            g_string_append_c(result, *at++);
        } else {
            return NULL;
        }
    }
    g_string_replace(result, "<C><Y>", "YYYY", 0);
    return result->len > 0 ? arena_format(arena, "%s", result->str) : NULL;
}

static bool is_now(const Formula *format, const Formula *input)
{
    return formula_is(input, "@DATENOW") || (word_is_among(format->text, "JTS") && formula_is(input, "@GETENV") &&
                                             word_is_among(input->operands[0]->text, "JULIANTIMESTAMP"));
}

/* Several inputs are joined into one text, with dashes between them. A century and a year make one number. */
static Sql translate_inputs(Translator *translator, const Formula *call)
{
    Arena *arena = translator->arena;
    g_autoptr(GString) formats = g_string_new(NULL);
    g_autoptr(GString) inputs = g_string_new(NULL);

    if (call->count == 3 && is_now(call->operands[1], call->operands[2])) {
        return (Sql){"localtimestamp", SQL_ATOM};
    }
    for (guint i = 1; i + 1 < call->count; i += 2) {
        const char *format = translate_format(arena, call->operands[i]);
        const char *input = translate_text(translator, call->operands[i + 1], SQL_CONCATENATION);

        if (format == NULL) {
            return translator_refuse(translator, "@DATE has a format that trailhub does not know");
        }
        if (g_str_has_suffix(formats->str, "<C>") && g_str_equal(format, "<Y>")) {
            g_string_append(g_string_truncate(formats, formats->len - strlen("<C>")), "YYYY");
            g_string_append_printf(inputs, " || lpad(%s, 2, '0')", input);
        } else {
            g_string_append_printf(formats, "%s%s", i > 1 ? "-" : "", format);
            g_string_append_printf(inputs, "%s%s", i > 1 ? " || '-' || " : "", input);
        }
    }
    if (call->count % 2 == 0 || strchr(formats->str, '<') != NULL || strstr(formats->str, "YYYY") == NULL) {
        return translator_refuse(translator, "@DATE needs a year with its century, and an input for each format");
    }
    return translator_sql(translator, SQL_ATOM, "to_timestamp(%s, '%s')::timestamp", inputs->str, formats->str);
}

Sql translate_date(Translator *translator, const Formula *call)
{
    const char *output = translate_format(translator->arena, call->operands[0]);
    const Sql time = translate_inputs(translator, call);

    if (output == NULL || strstr(output, "<C>") != NULL) {
        return translator_refuse(translator, "@DATE has a format that trailhub does not know");
    }
    /* With the next three formats, GoldenGate fills a column of a date type. */
    if (g_str_equal(output, "YYYY-MM-DD")) {
        return translator_sql(translator, SQL_ATOM, "%s::date", time.text);
    }
    if (g_regex_match_simple("^YYYY-MM-DD[: ]HH24:MI:SS$", output, 0, 0)) {
        return translator_sql(translator, SQL_ATOM, "date_trunc('second', %s)", time.text);
    }
    if (g_regex_match_simple("^YYYY-MM-DD[: ]HH24:MI:SS.US$", output, 0, 0)) {
        return time;
    }
    g_autoptr(GString) format = g_string_new(output);
    g_string_replace(format, "<Y>", "YY", 0);
    return translator_sql(translator, SQL_ATOM, "to_char(%s, '%s')", time.text, format->str);
}
