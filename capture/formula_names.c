#include "capture/formula_names.h"

#include "postgres/column_names.h"
#include "proto/message.h"
#include "proto/projection.h"

static bool has_word(const char *expression, const char *word)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1);
    g_autofree char *pattern = g_strdup_printf("'[^']*'(*SKIP)(*FAIL)|(?<![\\w.:])%s(?![\\w(.])", escaped);

    return strcasestr(expression, word) != NULL &&
           g_regex_match_simple(pattern, expression, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool formula_names_check(Pb__Table *table, const Pb__Table *before, const char **place, GError **error)
{
    bool sound = true;

    for (size_t i = 0; i < table->n_map; i++) {
        Pb__Formula *formula = table->map[i];
        const Pb__Formula *earlier = before != NULL ? table_formula(before, formula->column) : NULL;

        for (size_t k = 0; k < table->n_columns; k++) {
            if (has_word(formula->expression, table->columns[k]->name)) {
                MESSAGE_APPEND(formula, names, g_strdup(table->columns[k]->name));
            }
        }
        for (size_t k = 0;
             earlier != NULL && strcmp(earlier->expression, formula->expression) == 0 && k < earlier->n_names; k++) {
            if (!column_names_check(table, earlier->names[k], sound ? error : NULL)) {
                MESSAGE_APPEND(formula, names, g_strdup(earlier->names[k]));
                *place = sound ? formula->place : *place;
                sound = false;
            }
        }
    }
    return sound;
}
