#include "target/sql/catalog/sql_names.h"

#include <string.h>

#define TABLE_HINT "give it another name on the targets, with `target: public.NAME` in its entry"
#define COLUMN_HINT "rename the column on the source, or leave it out with `exclude` in the table's entry"

static bool is_plain(const char *name)
{
    return g_ascii_islower(name[0]) && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_$#")] == '\0';
}

/* A name that the database refuses only in upper case stays in lower case. */
static char *spell(const Dialect *dialect, const char *name, const char *(*fault)(const char *))
{
    g_autofree char *upper = dialect->catalog->folds_to_upper_case && is_plain(name) ? g_ascii_strup(name, -1) : NULL;

    return upper != NULL && fault(upper) == NULL ? g_steal_pointer(&upper) : g_strdup(name);
}

char *sql_table_name(const Dialect *dialect, const char *schema, const char *name)
{
    g_autofree char *joined = strcmp(schema, "public") == 0 ? g_strdup(name) : g_strconcat(schema, "_", name, NULL);

    return spell(dialect, joined, dialect->catalog->table_name_fault);
}

char *sql_table_current_name(const Dialect *dialect, const Pb__SqlLayout *layout, const char *schema, const char *name)
{
    return layout != NULL ? g_strdup(SQL_CURRENT_NAME(layout)) : sql_table_name(dialect, schema, name);
}

char *sql_column_name(const Dialect *dialect, const char *name)
{
    return spell(dialect, name, dialect->catalog->column_name_fault);
}

char *sql_quote(const Dialect *dialect, const char *name)
{
    const char quote = dialect->catalog->quote;
    GString *quoted = g_string_new_len(&quote, 1);

    for (const char *at = name; *at != '\0'; at++) {
        if (*at == quote) {
            g_string_append_c(quoted, quote);
        }
        g_string_append_c(quoted, *at);
    }
    g_string_append_c(quoted, quote);
    return g_string_free(quoted, FALSE);
}

char *sql_name_key(const Dialect *dialect, const char *name)
{
    const NameComparison comparison = dialect->catalog->comparison;

    if (comparison == NAMES_EXACT) {
        return g_strdup(name);
    }
    if (comparison == NAMES_IGNORE_ASCII_CASE || g_str_is_ascii(name) || !g_utf8_validate(name, -1, NULL)) {
        return g_ascii_strdown(name, -1);
    }
    /* g_utf8_strdown() would depend on the locale, and on a letter's neighbours. */
    GString *key = g_string_new(NULL);
    for (const char *at = name; *at != '\0'; at = g_utf8_next_char(at)) {
        g_string_append_unichar(key, g_unichar_tolower(g_utf8_get_char(at)));
    }
    return g_string_free(key, FALSE);
}

bool sql_names_equal(const Dialect *dialect, const char *left, const char *right)
{
    if (dialect->catalog->comparison == NAMES_EXACT) {
        return strcmp(left, right) == 0;
    }
    if (g_str_is_ascii(left) && g_str_is_ascii(right)) {
        return g_ascii_strcasecmp(left, right) == 0;
    }
    g_autofree char *left_key = sql_name_key(dialect, left);
    g_autofree char *right_key = sql_name_key(dialect, right);
    return strcmp(left_key, right_key) == 0;
}

bool sql_name_is_own(const char *name)
{
    return g_ascii_strncasecmp(name, SQL_OWN_PREFIX, strlen(SQL_OWN_PREFIX)) == 0;
}

static const char *find_fault(const char *name, const char *(*dialect_fault)(const char *))
{
    if (!g_utf8_validate(name, -1, NULL)) {
        return "is not valid UTF-8";
    }
    if (sql_name_is_own(name)) {
        return "starts with " SQL_OWN_PREFIX ", which trailhub keeps for its own use";
    }
    return dialect_fault(name);
}

/* `taken` has the source's names of the earlier columns, by their keys. */
static bool check_column(const Dialect *dialect, const Pb__Table *table, char *source_name, GHashTable *taken,
                         GError **error)
{
    g_autofree char *name = sql_column_name(dialect, source_name);
    g_autofree char *key = sql_name_key(dialect, name);
    const char *fault = find_fault(name, dialect->catalog->column_name_fault);
    const char *other = g_hash_table_lookup(taken, key);

    if (fault != NULL) {
        error_set(error, ERROR_PROBLEM, "%s cannot have the column \"%s\" of %s, because its name %s", dialect->product,
                  source_name, table->label, fault);
        return error_hint(error, COLUMN_HINT);
    }
    if (other != NULL) {
        error_set(error, ERROR_PROBLEM, "the columns \"%s\" and \"%s\" of %s would have the same name on %s", other,
                  source_name, table->label, dialect->product);
        return error_hint(error, COLUMN_HINT);
    }
    g_hash_table_insert(taken, g_steal_pointer(&key), source_name);
    return true;
}

bool sql_names_check(const Dialect *dialect, const Pb__Table *table, GError **error)
{
    g_autofree char *name = sql_table_name(dialect, table->schema, table->name);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *fault = find_fault(name, dialect->catalog->table_name_fault);

    if (fault != NULL) {
        error_set(error, ERROR_PROBLEM, "%s cannot have %s, because the name \"%s\" %s", dialect->product, table->label,
                  name, fault);
        return error_hint(error, TABLE_HINT);
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        if (!check_column(dialect, table, table->columns[i]->name, taken, error)) {
            return false;
        }
    }
    return true;
}

bool sql_names_collide(const Dialect *dialect, const Pb__Table *table, const char *other, GError **error)
{
    g_autofree char *name = sql_table_name(dialect, table->schema, table->name);

    error_set(error, ERROR_PROBLEM, "%s would have the name \"%s\" on %s, and so would %s", table->label, name,
              dialect->product, other);
    return error_hint(error, TABLE_HINT);
}
