#include "target/postgres/write/batch_sql.h"

#include "plan/type_oids.h"
#include "target/postgres/write/batch_rows.h"
#include "target/postgres/write/match_sql.h"

struct BatchSql {
    const PgRelation *relation;
    const GPtrArray *effects;
    GString *sql;
    GString *new_values;
    BatchRows *rows;
};

BatchSql *batch_sql_new(void)
{
    BatchSql *builder = g_new(BatchSql, 1);

    *builder = (BatchSql){.sql = g_string_new(NULL), .new_values = g_string_new(NULL), .rows = batch_rows_new()};
    return builder;
}

void batch_sql_free(BatchSql *builder)
{
    g_string_free(builder->sql, TRUE);
    g_string_free(builder->new_values, TRUE);
    batch_rows_free(builder->rows);
    g_free(builder);
}

/* A mapped column that is not immutable, such as now(), is computed again at each update. */
static bool is_changed(const TableBatch *table, uint32_t index)
{
    const MapExpression *computation = pg_relation(table->target_table)->columns[index].computation;
    bool changed = computation != NULL ? !computation->is_immutable || table->replaces : table->is_changed[index];

    for (guint i = 0; !changed && computation != NULL && i < computation->inputs->len; i++) {
        changed = table->is_changed[index_at(computation->inputs, i)];
    }
    return changed;
}

static const PgColumn *written_column(const PgRelation *relation, guint i)
{
    return &relation->columns[index_at(relation->written, i)];
}

/* Appends an INSERT up to its SELECT. `more` names columns to fill besides the source's. */
static void append_insert(BatchSql *builder, const GPtrArray *more)
{
    const PgRelation *relation = builder->relation;
    GString *sql = builder->sql;

    g_string_append_printf(sql, "INSERT INTO %s ", relation->name);
    for (guint i = 0; i < relation->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "(", written_column(relation, i)->name);
    }
    for (guint i = 0; more != NULL && i < more->len; i++) {
        g_string_append_printf(sql, ", %s", (const char *)more->pdata[i]);
    }
    g_string_append(sql, relation->written->len > 0 ? ") OVERRIDING SYSTEM VALUE SELECT " : "SELECT ");
}

static void build_insert(BatchSql *builder)
{
    const PgRelation *relation = builder->relation;

    append_insert(builder, NULL);
    for (guint i = 0; i < relation->written->len; i++) {
        g_string_append_printf(builder->sql, "%sc%u::%s", i > 0 ? ", " : "",
                               batch_rows_add(builder->rows, FROM_ROW, index_at(relation->written, i)),
                               written_column(relation, i)->loose_type);
    }
    g_string_append_printf(builder->sql, " FROM %s u", batch_rows_subquery(builder->rows));
}

static bool is_ever_absent(const GPtrArray *effects, uint32_t column)
{
    for (guint i = 0; i < effects->len; i++) {
        if (((const Effect *)effects->pdata[i])->row[column].kind == VALUE_ABSENT) {
            return true;
        }
    }
    return false;
}

/* An update has all such inputs, or none: see TargetTable.map_inputs. Negative if the expression has no such input. */
static int64_t input_outside_key(const PgRelation *relation, const MapExpression *computation)
{
    for (guint i = 0; i < computation->inputs->len; i++) {
        if (!table_has_in_key(relation->base.table, index_at(computation->inputs, i))) {
            return index_at(computation->inputs, i);
        }
    }
    return -1;
}

/* Appends the expression for a column's value after an update. */
static void append_new_value(BatchSql *builder, const TableBatch *table, uint32_t index)
{
    const PgColumn *column = &builder->relation->columns[index];
    GString *sql = builder->new_values;

    if (!is_changed(table, index)) {
        g_string_append_printf(sql, "t.%s", column->name);
        return;
    }
    const int64_t sent =
        column->computation != NULL ? input_outside_key(builder->relation, column->computation) : index;
    const bool may_stay = sent >= 0 && is_ever_absent(builder->effects, (uint32_t)sent);

    if (may_stay) {
        batch_rows_refer(builder->rows, FROM_ABSENCE, (uint32_t)sent, g_string_append(sql, "CASE WHEN "));
        g_string_append(sql, " IS NULL THEN ");
    }
    batch_rows_refer(builder->rows, FROM_ROW, index, sql);
    g_string_append_printf(sql, "::%s", column->loose_type);
    if (may_stay) {
        g_string_append_printf(sql, " ELSE t.%s END", column->name);
    }
}

/* An UPDATE must set at least one column, and cannot set a GENERATED ALWAYS identity. */
static bool updates_in_place(const TableBatch *table)
{
    const PgRelation *relation = pg_relation(table->target_table);
    bool has_plain_column = false;

    for (guint i = 0; i < relation->written->len; i++) {
        const bool is_identity = written_column(relation, i)->is_identity;
        if (is_identity && is_changed(table, index_at(relation->written, i))) {
            return false;
        }
        has_plain_column = has_plain_column || !is_identity;
    }
    return has_plain_column && !table->is_simultaneous;
}

/* Values of these types are equal, or not, in the way that users expect. Any other is compared as text. */
static bool has_plain_equality(const PgColumn *column)
{
    return column->is_cheap_to_compare || column->type_oid == OID_BPCHAR || column->type_oid == OID_BYTEA ||
           column->type_oid == OID_INTERVAL;
}

static void append_expectation(BatchSql *builder, uint32_t index, GString *sql)
{
    const PgColumn *column = &builder->relation->columns[index];
    guint expecting = 0;

    for (guint i = 0; i < builder->effects->len; i++) {
        expecting += ((const Effect *)builder->effects->pdata[i])->expected[index].kind != VALUE_ABSENT;
    }
    if (expecting == 0) {
        return;
    }
    g_string_append(sql, " AND (");
    if (expecting < builder->effects->len) {
        batch_rows_refer(builder->rows, FROM_UNEXPECTED, index, sql);
        g_string_append(sql, " IS NOT NULL OR ");
    }
    const bool is_plain = has_plain_equality(column);
    g_string_append_printf(sql, "t.%s%s IS NOT DISTINCT FROM ", column->name, is_plain ? "" : "::text COLLATE \"C\"");
    batch_rows_refer(builder->rows, FROM_EXPECTED, index, sql);
    g_string_append_printf(sql, "::%s%s)", column->loose_type, is_plain ? "" : "::text");
}

/* Appends the subquery, and the conditions that pair its rows with the table's. */
static void append_match(BatchSql *builder)
{
    const PgRelation *relation = builder->relation;
    const Effect *first = builder->effects->pdata[0];
    g_autoptr(GString) expectations = g_string_new(NULL);

    /* Without a whole key, the row is found by all its values anyway. */
    for (guint i = 0; first->expected != NULL && effect_has_whole_key(first) && i < relation->written->len; i++) {
        const uint32_t index = index_at(relation->written, i);
        if (relation->columns[index].computation == NULL && !table_has_in_key(relation->base.table, index)) {
            append_expectation(builder, index, expectations);
        }
    }
    match_sql_append(builder->sql, builder->effects, batch_rows_subquery(builder->rows));
    g_string_append(builder->sql, expectations->str);
}

static void build_update(BatchSql *builder, const TableBatch *table)
{
    const PgRelation *relation = builder->relation;
    GString *assignments = builder->new_values;

    for (guint i = 0; i < relation->written->len; i++) {
        if (is_changed(table, index_at(relation->written, i))) {
            g_string_append_printf(assignments, "%s%s = ", assignments->len > 0 ? ", " : "",
                                   written_column(relation, i)->name);
            append_new_value(builder, table, index_at(relation->written, i));
        }
    }
    /* An update that changed nothing must still find its row. */
    for (guint i = relation->written->len; assignments->len == 0 && i-- > 0;) {
        const PgColumn *column = written_column(relation, i);
        if (!column->is_identity) {
            g_string_append_printf(assignments, "%s = t.%s", column->name, column->name);
        }
    }
    g_string_append_printf(builder->sql, "UPDATE %s%s t SET %s FROM ", relation->only, relation->name,
                           assignments->str);
    append_match(builder);
}

static void build_delete(BatchSql *builder)
{
    g_string_append_printf(builder->sql, "DELETE FROM %s%s t USING ", builder->relation->only, builder->relation->name);
    append_match(builder);
}

/* Only an INSERT can set a GENERATED ALWAYS identity, and an UPDATE cannot exchange unique values. So the row is
 * deleted and inserted, with all its other values. */
static void build_replacement(BatchSql *builder, const TableBatch *table)
{
    const PgRelation *relation = builder->relation;
    const GPtrArray *own = relation->written->len > 0 ? relation->own_columns : NULL;

    for (guint i = 0; i < relation->written->len; i++) {
        g_string_append(builder->new_values, i > 0 ? ", " : "");
        append_new_value(builder, table, index_at(relation->written, i));
    }
    for (guint i = 0; own != NULL && i < own->len; i++) {
        g_string_append_printf(builder->new_values, ", t.%s", (const char *)own->pdata[i]);
    }
    g_string_append(builder->sql, "WITH gone AS (");
    build_delete(builder);
    g_string_append_printf(builder->sql, " RETURNING %s) ", own != NULL ? builder->new_values->str : "1");
    append_insert(builder, own);
    g_string_append(builder->sql, own != NULL ? "* FROM gone" : "FROM gone");
    /* The count makes all deletes come before the first insert. */
    g_string_append(builder->sql, table->is_simultaneous ? " WHERE (SELECT count(*) FROM gone) > 0" : "");
}

Statement batch_sql_build(BatchSql *builder, const GPtrArray *effects)
{
    const Effect *first = effects->pdata[0];

    builder->relation = pg_relation(first->owner->target_table);
    builder->effects = effects;
    g_string_truncate(builder->sql, 0);
    g_string_truncate(builder->new_values, 0);
    batch_rows_begin(builder->rows, effects);
    for (guint i = 0, count = first->kind != RECORD_INSERT ? match_sql_columns(first) : 0; i < count; i++) {
        batch_rows_add(builder->rows, FROM_ORIGIN, index_at(builder->relation->matched, i));
    }
    if (first->kind == RECORD_INSERT) {
        build_insert(builder);
    } else if (first->kind == RECORD_DELETE) {
        build_delete(builder);
    } else if (updates_in_place(first->owner)) {
        build_update(builder, first->owner);
    } else {
        build_replacement(builder, first->owner);
    }
    return batch_rows_statement(builder->rows, builder->sql->str);
}
