#include "import/translate/sql.h"

bool sql_equal(Sql one, Sql other)
{
    return g_str_equal(one.text, other.text);
}

Sql sql_string(Arena *arena, const char *text)
{
    g_autoptr(GString) inside = g_string_new(text);

    g_string_replace(inside, "'", "''", 0);
    return (Sql){arena_format(arena, "'%s'", inside->str), SQL_ATOM};
}

const char *sql_operand(Arena *arena, Sql sql, SqlLevel level)
{
    return sql.level >= level ? sql.text : arena_format(arena, "(%s)", sql.text);
}

static Sql join(Arena *arena, SqlLevel level, const Sql *parts, size_t count)
{
    const Sql neutral = level == SQL_AND ? SQL_TRUE : SQL_FALSE;
    const Sql deciding = level == SQL_AND ? SQL_FALSE : SQL_TRUE;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    Sql only = neutral;

    for (size_t i = 0; i < count; i++) {
        if (sql_equal(parts[i], deciding)) {
            return deciding;
        }
        if (!sql_equal(parts[i], neutral) && g_hash_table_add(known, (void *)parts[i].text)) {
            g_ptr_array_add(texts, (void *)sql_operand(arena, parts[i], level));
            only = parts[i];
        }
    }
    return texts->len > 1 ? (Sql){arena_join(arena, texts, level == SQL_AND ? " AND " : " OR "), level} : only;
}

Sql sql_all(Arena *arena, const Sql *parts, size_t count)
{
    return join(arena, SQL_AND, parts, count);
}

Sql sql_any(Arena *arena, const Sql *parts, size_t count)
{
    return join(arena, SQL_OR, parts, count);
}

Sql sql_any_listed(Arena *arena, const Sql *parts, size_t count)
{
    g_autoptr(GRegex) equality =
        g_regex_new("^(\\w+(?:::bpchar| % \\d+)?) = ('[^']*'|-?[\\d.]+)$", G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    GPtrArray *constants = arena_list(arena);
    const char *subject = NULL;

    for (size_t i = 0; i < count; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        const char *own =
            g_regex_match(equality, parts[i].text, 0, &match) ? arena_text(arena, g_match_info_fetch(match, 1)) : NULL;

        if (own == NULL || (i > 0 && !g_str_equal(own, subject))) {
            return sql_any(arena, parts, count);
        }
        subject = own;
        g_ptr_array_add(constants, arena_text(arena, g_match_info_fetch(match, 2)));
    }
    return (Sql){arena_format(arena, "%s IN (%s)", subject, arena_join(arena, constants, ", ")), SQL_COMPARISON};
}

Sql sql_and(Arena *arena, Sql one, Sql other)
{
    return sql_all(arena, (const Sql[]){one, other}, 2);
}

Sql sql_or(Arena *arena, Sql one, Sql other)
{
    return sql_any(arena, (const Sql[]){one, other}, 2);
}

Sql sql_not(Arena *arena, Sql sql)
{
    if (sql_equal(sql, SQL_TRUE) || sql_equal(sql, SQL_FALSE)) {
        return sql_equal(sql, SQL_TRUE) ? SQL_FALSE : SQL_TRUE;
    }
    return (Sql){arena_format(arena, "NOT %s", sql_operand(arena, sql, SQL_ATOM)), SQL_NOT};
}
