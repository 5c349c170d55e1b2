#include "capture/plan/map_columns.h"

#include "plan/table.h"
#include "postgres/catalog/column_names.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

/* No expression begins with this. */
#define DIGEST_PREFIX "#sha256:"

/* Matches the name where it stands alone and outside a string, with any quotes of its own. */
static GRegex *word_pattern(const char *word)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1);
    g_autofree char *pattern = g_strdup_printf("'[^']*'(*SKIP)(*FAIL)|(?<![\\w.:])\"?%s\"?(?![\\w(.])", escaped);

    return g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
}

static bool has_word(const char *expression, const char *word)
{
    g_autoptr(GRegex) pattern = strcasestr(expression, word) != NULL ? word_pattern(word) : NULL;

    return pattern != NULL && g_regex_match(pattern, expression, 0, NULL);
}

char *map_spell_column(const char *name)
{
    return g_regex_match_simple("^[a-z_][a-z0-9_]*\\z", name, G_REGEX_RAW, 0) ? g_strdup(name)
                                                                              : quoted_identifier(name);
}

char *map_rename_column(const char *expression, const char *from, const char *to)
{
    g_autoptr(GRegex) pattern = strcmp(from, to) != 0 ? word_pattern(from) : NULL;
    g_autofree char *spelling = map_spell_column(to);

    return pattern != NULL ? g_regex_replace_literal(pattern, expression, -1, 0, spelling, 0, NULL)
                           : g_strdup(expression);
}

/* Drops all quotes, since a reserved word needs some that map_spell_column() does not add. */
static char *rename_unquoted(const char *expression, const char *from, const char *to)
{
    g_autofree char *renamed = map_rename_column(expression, from, to);
    GString *text = g_string_new(renamed);

    g_string_replace(text, "\"", "", 0);
    return g_string_free(text, FALSE);
}

bool map_is_digest(const char *expression)
{
    return g_str_has_prefix(expression, DIGEST_PREFIX);
}

char *map_digest(const char *expression, const char *column)
{
    if (map_is_digest(expression)) {
        return g_strdup(expression);
    }
    g_autofree char *nameless = rename_unquoted(expression, column, "trailhub_column");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, nameless, -1);
    return g_strconcat(DIGEST_PREFIX, digest, NULL);
}

bool map_is_renamed(const char *expression, const char *earlier, const char *from, const char *to)
{
    const bool is_digest = map_is_digest(earlier);
    g_autofree char *wanted = is_digest ? g_strdup(earlier) : rename_unquoted(earlier, from, to);
    g_autofree char *given = is_digest ? map_digest(expression, to) : rename_unquoted(expression, to, to);

    return strcmp(wanted, given) == 0;
}

bool map_columns_check(Pb__Table *table, const Pb__Table *before, const char **place, GError **error)
{
    bool ok = true;

    for (size_t i = 0; i < table->n_map; i++) {
        Pb__MappedColumn *mapped = table->map[i];
        const Pb__MappedColumn *earlier = before != NULL ? table_mapped_column(before, mapped->column) : NULL;

        for (size_t k = 0; k < table->n_columns; k++) {
            if (has_word(mapped->expression, table->columns[k]->name)) {
                MESSAGE_APPEND(mapped, names, g_strdup(table->columns[k]->name));
            }
        }
        for (size_t k = 0;
             earlier != NULL && strcmp(earlier->expression, mapped->expression) == 0 && k < earlier->n_names; k++) {
            if (!column_names_check(table, earlier->names[k], ok ? error : NULL)) {
                MESSAGE_APPEND(mapped, names, g_strdup(earlier->names[k]));
                *place = ok ? mapped->place : *place;
                ok = false;
            }
        }
    }
    return ok;
}
