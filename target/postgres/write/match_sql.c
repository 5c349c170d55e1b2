#include "target/postgres/write/match_sql.h"

enum {
    FILTER_COLUMNS = 3
};

typedef struct {
    GString *sql;
    const char *rows;
    const PgRelation *relation;
    const Effect *first;
    guint count; /* of columns */
    bool is_alone;
} RowMatch;

static const PgColumn *matched_column(const PgRelation *relation, guint i)
{
    return &relation->columns[index_at(relation->matched, i)];
}

static void append_key_column(GString *sql, const char *alias, const PgColumn *column)
{
    /* A domain over an enum has no operators until it is cast. */
    g_string_append_printf(sql, "%s.%s%s%s ", alias, column->name, column->is_domain ? "::" : "",
                           column->is_domain ? column->loose_type : "");
}

/* With a plain `=`, a planner that thinks the table is empty scans the whole index, and all effects for each row. With
 * `= ANY` on the first column, it can only do index lookups. */
static void match_by_index(const RowMatch *match)
{
    g_string_append(match->sql, match->rows);
    for (guint i = 0; i < match->count; i++) {
        const PgColumn *column = matched_column(match->relation, i);
        g_string_append(match->sql, i > 0 ? " AND " : " u WHERE ");
        append_key_column(match->sql, "t", column);
        g_string_append_printf(match->sql,
                               i == 0 && column->has_array_type ? "%s ANY (ARRAY[u.c%u::%s])" : "%s u.c%u::%s",
                               column->equality, i + 1, column->loose_type);
    }
}

/* Such a planner may also choose an index on only a part of the key, and read many rows for each effect. So this asks
 * for the first row at or after the key, in an order that only the key's index provides. */
static void match_by_order(const RowMatch *match)
{
    const PgRelation *relation = match->relation;
    GString *sql = match->sql;

    g_string_append(match->sql, match->rows);
    g_string_append(sql, " u WHERE t.ctid = (SELECT place FROM (SELECT x.ctid place");
    for (guint i = 0; i < match->count; i++) {
        g_string_append(sql, ", ");
        append_key_column(sql, "x", matched_column(relation, i));
        g_string_append_printf(sql, "k%u", i + 1);
    }
    g_string_append_printf(sql, " FROM ONLY %s x", relation->name);
    for (guint i = 0; i < match->count; i++) {
        const PgColumn *column = matched_column(relation, i);
        g_string_append(sql, i > 0 ? " AND " : " WHERE ");
        append_key_column(sql, "x", column);
        g_string_append_printf(sql, "%s u.c%u::%s", column->not_before, i + 1, column->loose_type);
    }
    for (guint i = 0; i < match->count; i++) {
        g_string_append_printf(sql, "%s%u %s", i > 0 ? ", " : " ORDER BY ", i + 2,
                               matched_column(relation, i)->ordering);
    }
    for (guint i = 0; i < match->count; i++) {
        const PgColumn *column = matched_column(relation, i);
        g_string_append_printf(sql, "%sk%u %s u.c%u::%s", i > 0 ? " AND " : " LIMIT 1) x WHERE ", i + 1,
                               column->equality, i + 1, column->loose_type);
    }
    g_string_append_c(sql, ')');
}

/* One scan for all effects. A cheap filter on a few columns avoids converting most rows to text. */
static void append_scan(const RowMatch *match)
{
    g_string_append_printf(match->sql, "%s%s t", match->relation->only, match->relation->name);
    for (guint i = 0, used = 0; i < match->count && used < FILTER_COLUMNS; i++) {
        const PgColumn *column = matched_column(match->relation, i);
        if (column->is_cheap_to_compare) {
            g_string_append_printf(match->sql, "%s (t.%s IS NULL OR t.%s IN (SELECT c%u::%s FROM wanted))",
                                   used++ > 0 ? " AND" : " WHERE", column->name, column->name, i + 1,
                                   column->exact_type);
        }
    }
}

/* One index lookup for each distinct key. */
static void append_lookups(const RowMatch *match)
{
    const PgRelation *relation = match->relation;
    GString *sql = match->sql;

    for (guint i = 0; i < relation->base.key_count; i++) {
        g_string_append_printf(sql, "%sc%u", i > 0 ? ", " : "(SELECT DISTINCT ", i + 1);
    }
    g_string_append_printf(sql, " FROM wanted) u, LATERAL (SELECT x.tableoid, x.ctid, x.* FROM %s%s x", relation->only,
                           relation->name);
    for (guint i = 0; i < relation->base.key_count; i++) {
        const PgColumn *column = matched_column(relation, i);
        g_string_append(sql, i > 0 ? " AND " : " WHERE ");
        append_key_column(sql, "x", column);
        if (column->computation != NULL || match->first->origin[column->place].kind == VALUE_TEXT) {
            g_string_append_printf(sql, "%s u.c%u::%s", column->equality, i + 1, column->loose_type);
        } else {
            /* For a composite value, IS NULL would ask about its fields. */
            g_string_append(sql, "IS NOT DISTINCT FROM NULL");
        }
    }
    g_string_append(sql, " OFFSET 0) t");
}

static const char *pairing(const RowMatch *match)
{
    if (!effect_has_whole_key(match->first)) {
        return "wanted.n = found.n";
    }
    /* A key that matches several rows must fail. A single effect hits them all, so that the error can say so. */
    return match->is_alone ? "true" : "wanted.n = 1 AND found.alike = 1";
}

/* Rows are compared as text, because a type may lack =, or its = may call different values equal. Among equal rows, the
 * n-th effect gets the n-th row. The subqueries are written so that the planner must hash them, and the full join so
 * that it cannot use a nested loop. */
static void match_by_text(const RowMatch *match)
{
    const PgRelation *relation = match->relation;
    GString *sql = match->sql;

    g_string_append(
        sql, "(WITH wanted AS MATERIALIZED (SELECT *, row_number() OVER (PARTITION BY image) n FROM (SELECT *, ROW(");
    for (guint i = 0; i < match->count; i++) {
        g_string_append_printf(sql, "%sc%u::%s", i > 0 ? ", " : "", i + 1, matched_column(relation, i)->exact_type);
    }
    g_string_append_printf(sql,
                           ")::text COLLATE \"C\" image FROM %s u) u), found AS (SELECT *, row_number() OVER w n, "
                           "count(*) OVER w alike FROM (SELECT t.tableoid leaf, t.ctid place, ROW(",
                           match->rows);
    for (guint i = 0; i < match->count; i++) {
        g_string_append_printf(sql, "%st.%s", i > 0 ? ", " : "", matched_column(relation, i)->name);
    }
    g_string_append(sql, ")::text COLLATE \"C\" image FROM ");
    if (relation->base.has_key_index) {
        append_lookups(match);
    } else {
        append_scan(match);
    }
    g_string_append_printf(
        sql,
        " OFFSET 0) t WHERE (image IN (SELECT image FROM wanted)) IS TRUE WINDOW w AS (PARTITION BY image)) "
        "SELECT wanted.*, leaf, CASE WHEN wanted.n > 0 THEN place END place FROM wanted FULL JOIN "
        "found ON wanted.image = found.image AND %s OFFSET 0) u "
        "WHERE t.ctid = u.place AND t.tableoid = u.leaf",
        pairing(match));
}

guint match_sql_columns(const Effect *effect)
{
    const PgRelation *relation = pg_relation(effect->owner->target_table);
    return effect_has_whole_key(effect) ? relation->base.key_count : relation->matched->len;
}

void match_sql_append(GString *sql, const GPtrArray *effects, const char *rows)
{
    const Effect *first = effects->pdata[0];
    const PgRelation *relation = pg_relation(first->owner->target_table);
    const RowMatch match = {sql, rows, relation, first, match_sql_columns(first), effects->len == 1};

    if (!relation->key_index_is_unique || !effect_has_whole_key(first)) {
        match_by_text(&match);
    } else if (relation->only[0] != '\0' &&
               (relation->has_competing_index || !matched_column(relation, 0)->has_array_type)) {
        match_by_order(&match);
    } else {
        match_by_index(&match);
    }
}
