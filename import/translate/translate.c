#include "import/translate/translate.h"

#include "base/text.h"
#include "config/limits.h"
#include "import/translate/translator.h"
#include "routing/parse/syntax.h"

#include <string.h>

enum {
    PIECES_MAX_BYTES = 8 << 20
};

Sql translator_refuse(Translator *translator, const char *format, ...)
{
    FORMAT_ARGUMENTS(reason, g_strdup_vprintf);

    if (translator->problem == NULL) {
        error_set(&translator->problem, ERROR_PROBLEM, "%s", reason);
    }
    return (Sql){"NULL", SQL_ATOM};
}

Sql translator_sql(Translator *translator, SqlLevel level, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, g_strdup_vprintf);

    translator->bytes += strlen(text);
    if (translator->problem != NULL || translator->bytes > PIECES_MAX_BYTES) {
        return translator_refuse(translator, "the expression is too large");
    }
    return (Sql){arena_copy(translator->arena, text, strlen(text)), level};
}

bool translate_rule(Arena *arena, const Formula *formula, Sql *rule, const char **caveat, GError **error)
{
    Translator translator = {arena, .is_rule = true};

    *rule = translate_condition(&translator, formula);
    if (translator.problem == NULL && syntax_parse(arena, rule->text, NULL) == NULL) {
        translator_refuse(&translator, "the condition is too large or too deep for a rule");
    }
    if (translator.problem != NULL) {
        error_pass(error, &translator.problem);
        return error_hint(
            error,
            "compute the result in a column of the copy, with a map in feed.tables, and write a rule on that column");
    }
    *caveat = translator.caveat;
    return true;
}

const char *translate_map(Arena *arena, const Formula *formula, const char **caveat, GError **error)
{
    Translator translator = {arena, .is_rule = false};
    const Sql value = translate_value(&translator, formula);

    if (strlen(value.text) > EXPRESSION_MAX_BYTES) {
        translator_refuse(&translator, "the expression is longer than %d bytes", EXPRESSION_MAX_BYTES);
    }
    if (translator.problem != NULL) {
        error_pass(error, &translator.problem);
        error_hint(error, "remove the column from your copy of the file, and write its `map` in SQL");
        return NULL;
    }
    *caveat = translator.caveat;
    return value.text;
}
