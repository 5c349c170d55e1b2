#include "target/sql/dialect/type_dialect.h"

#include <glib.h>

static bool matches(const char *pattern, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    return g_pattern_match_simple(pattern, lower);
}

const SqlTypeRule *type_dialect_rule(const TypeDialect *types, const char *type, const char *declared)
{
    const SqlTypeRule *rule = types->rules;

    while (rule->type != NULL &&
           !(matches(rule->type, type) && (rule->declared == NULL || matches(rule->declared, declared)))) {
        rule++;
    }
    return rule;
}

bool type_dialect_is_unsigned(const TypeDialect *types, const char *declared)
{
    return types->unsigned_types != NULL && matches(types->unsigned_types, declared);
}

const SqlCharsetRule *type_dialect_charset(const TypeDialect *types, const char *charset)
{
    static const SqlCharsetRule ascii = {"*", 1, 0x7F, NULL};

    for (const SqlCharsetRule *rule = types->charsets; rule->name != NULL; rule++) {
        if (matches(rule->name, charset)) {
            return rule;
        }
    }
    return &ascii;
}

SqlEquality type_dialect_comparison(const TypeDialect *types, const char *collation)
{
    const SqlCollationRule *rule = types->collations;

    while (rule->name != NULL && !matches(rule->name, collation)) {
        rule++;
    }
    return rule->equality;
}

char *type_dialect_fill(const char *sql, const char *mark, const char *text)
{
    GString *filled = g_string_new(sql);

    g_string_replace(filled, mark, text, 0);
    return g_string_free(filled, FALSE);
}

char *type_dialect_fill_digits(const char *sql, int64_t precision, int64_t scale)
{
    g_autofree char *precision_text = g_strdup_printf("%" G_GINT64_FORMAT, precision);
    g_autofree char *scale_text = g_strdup_printf("%" G_GINT64_FORMAT, scale);
    g_autofree char *with_precision = type_dialect_fill(sql, "{precision}", precision_text);

    return type_dialect_fill(with_precision, "{scale}", scale_text);
}
