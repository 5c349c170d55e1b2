#include "spoke/set_sql.h"

#include "proto/type_oids.h"

enum {
    SIFTING_COLUMNS = 3
};

typedef enum {
    FROM_ORIGIN,  /* by the place in the identity */
    FROM_ROW,     /* by column */
    FROM_ABSENCE, /* by column: not NULL where the value is to be kept */
    FROM_NOTHING, /* only to have a row for each effect */
} ParameterSource;

typedef struct {
    ParameterSource source;
    uint32_t index;
} Parameter;

struct SetSql {
    const Target *target;
    const GPtrArray *effects;
    GString *sql;
    GString *assignments;
    GArray *parameters;
    GString *arrays; /* all parameters, one behind the other */
    GPtrArray *values;
    GArray *lengths;
};

SetSql *set_sql_new(void)
{
    SetSql *builder = g_new0(SetSql, 1);

    builder->sql = g_string_new(NULL);
    builder->assignments = g_string_new(NULL);
    builder->parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
    builder->arrays = g_string_new(NULL);
    builder->values = g_ptr_array_new();
    builder->lengths = g_array_new(FALSE, FALSE, sizeof(int));
    return builder;
}

void set_sql_free(SetSql *builder)
{
    g_string_free(builder->sql, TRUE);
    g_string_free(builder->assignments, TRUE);
    g_string_free(builder->arrays, TRUE);
    g_array_unref(builder->parameters);
    g_ptr_array_unref(builder->values);
    g_array_unref(builder->lengths);
    g_free(builder);
}

/* Returns its number: the statement knows it as u.c<number>. */
static guint add_parameter(SetSql *builder, ParameterSource source, uint32_t index)
{
    const Parameter parameter = {source, index};
    return g_array_append_val(builder->parameters, parameter)->len;
}

static const TargetColumn *identity_column(const Target *target, guint i)
{
    return &target->columns[index_at(target->identity, i)];
}

/* A subquery with a row for each effect. */
static void append_rows(SetSql *builder)
{
    if (builder->parameters->len == 0) {
        add_parameter(builder, FROM_NOTHING, 0);
    }
    for (guint number = 1; number <= builder->parameters->len; number++) {
        g_string_append_printf(builder->sql, "%sunnest($%u::text[]) c%u", number > 1 ? ", " : "(SELECT ", number,
                               number);
    }
    g_string_append_c(builder->sql, ')');
}

static void build_insert(SetSql *builder)
{
    const Target *target = builder->target;
    GString *sql = builder->sql;

    g_string_append_printf(sql, "INSERT INTO %s ", target->name);
    for (guint i = 0; i < target->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "(", target->columns[index_at(target->written, i)].name);
    }
    g_string_append(sql, target->written->len > 0 ? ") OVERRIDING SYSTEM VALUE SELECT " : "SELECT ");
    for (guint i = 0; i < target->written->len; i++) {
        const uint32_t column = index_at(target->written, i);
        g_string_append_printf(sql, "%sc%u::%s", i > 0 ? ", " : "", add_parameter(builder, FROM_ROW, column),
                               target->columns[column].loose_type);
    }
    g_string_append(sql, " FROM ");
    append_rows(builder);
    g_string_append(sql, " u");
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

static void build_assignments(SetSql *builder, const TableBatch *table)
{
    const Target *target = builder->target;
    GString *sql = g_string_truncate(builder->assignments, 0);

    for (guint i = 0; i < target->written->len; i++) {
        const uint32_t index = index_at(target->written, i);
        const TargetColumn *column = &target->columns[index];
        if (!table->is_changed[index]) {
            continue;
        }
        g_string_append_printf(sql, "%s%s = ", sql->len > 0 ? ", " : "", column->name);
        const guint value = add_parameter(builder, FROM_ROW, index);
        if (!target->table->whole_old_rows && is_ever_absent(builder->effects, index)) {
            g_string_append_printf(sql, "CASE WHEN u.c%u IS NULL THEN u.c%u::%s ELSE t.%s END",
                                   add_parameter(builder, FROM_ABSENCE, index), value, column->loose_type,
                                   column->name);
        } else {
            g_string_append_printf(sql, "u.c%u::%s", value, column->loose_type);
        }
    }
    /* An update that changed nothing must still find its row. */
    for (guint i = target->written->len; sql->len == 0 && i-- > 0;) {
        const TargetColumn *column = &target->columns[index_at(target->written, i)];
        if (!column->is_identity || i == 0) {
            g_string_append_printf(sql, "%s = t.%s", column->name, column->name);
        }
    }
}

static void append_key_column(GString *sql, const char *alias, const TargetColumn *column)
{
    /* A domain over an enum has no operators until it is cast. */
    g_string_append_printf(sql, "%s.%s%s%s ", alias, column->name, column->is_domain ? "::" : "",
                           column->is_domain ? column->loose_type : "");
}

/* With a plain `=`, a planner that takes the table for empty scans its whole index once, and all effects for each of
 * its rows. `= ANY` on the leading column leaves it only lookups. */
static void match_by_index(SetSql *builder)
{
    append_rows(builder);
    for (guint i = 0; i < builder->target->identity->len; i++) {
        const TargetColumn *column = identity_column(builder->target, i);
        g_string_append(builder->sql, i > 0 ? " AND " : " u WHERE ");
        append_key_column(builder->sql, "t", column);
        g_string_append_printf(builder->sql,
                               i == 0 && column->has_array_type ? "%s ANY (ARRAY[u.c%u::%s])" : "%s u.c%u::%s",
                               column->equality, i + 1, column->loose_type);
    }
}

/* Such a planner may also take another index that has only a part of the key, and read all rows with that part for each
 * effect. So this asks for the first row, in the order that only the key's index has, that is not before the key. */
static void match_by_order(SetSql *builder)
{
    const Target *target = builder->target;
    GString *sql = builder->sql;

    append_rows(builder);
    g_string_append(sql, " u WHERE t.ctid = (SELECT place FROM (SELECT x.ctid place");
    for (guint i = 0; i < target->identity->len; i++) {
        g_string_append(sql, ", ");
        append_key_column(sql, "x", identity_column(target, i));
        g_string_append_printf(sql, "k%u", i + 1);
    }
    g_string_append_printf(sql, " FROM ONLY %s x", target->name);
    for (guint i = 0; i < target->identity->len; i++) {
        const TargetColumn *column = identity_column(target, i);
        g_string_append(sql, i > 0 ? " AND " : " WHERE ");
        append_key_column(sql, "x", column);
        g_string_append_printf(sql, "%s u.c%u::%s", column->not_before, i + 1, column->loose_type);
    }
    for (guint i = 0; i < target->identity->len; i++) {
        g_string_append_printf(sql, "%s%u %s", i > 0 ? ", " : " ORDER BY ", i + 2,
                               identity_column(target, i)->ordering);
    }
    for (guint i = 0; i < target->identity->len; i++) {
        const TargetColumn *column = identity_column(target, i);
        g_string_append_printf(sql, "%sk%u %s u.c%u::%s", i > 0 ? " AND " : " LIMIT 1) x WHERE ", i + 1,
                               column->equality, i + 1, column->loose_type);
    }
    g_string_append_c(sql, ')');
}

/* Spares most of the table's rows being printed. */
static void append_sieve(SetSql *builder)
{
    for (guint i = 0, used = 0; i < builder->target->identity->len && used < SIFTING_COLUMNS; i++) {
        const TargetColumn *column = identity_column(builder->target, i);
        if (column->is_cheap_to_compare) {
            g_string_append_printf(builder->sql, "%s (t.%s IS NULL OR t.%s IN (SELECT c%u::%s FROM wanted))",
                                   used++ > 0 ? " AND" : " WHERE", column->name, column->name, i + 1,
                                   column->exact_type);
        }
    }
}

/* One scan of the table for all effects. Rows are compared as text, since a type may lack an = or have one that calls
 * different values equal; the n-th effect on rows that are alike takes the n-th of them. The subqueries are written so
 * that the planner can only hash them, and the full join so that it cannot loop. */
static void match_by_scan(SetSql *builder)
{
    const Target *target = builder->target;
    GString *sql = builder->sql;

    g_string_append(
        sql, "(WITH wanted AS MATERIALIZED (SELECT *, row_number() OVER (PARTITION BY image) n FROM (SELECT *, ROW(");
    for (guint i = 0; i < target->identity->len; i++) {
        g_string_append_printf(sql, "%sc%u::%s", i > 0 ? ", " : "", i + 1, identity_column(target, i)->exact_type);
    }
    g_string_append(sql, ")::text COLLATE \"C\" image FROM ");
    append_rows(builder);
    g_string_append(sql, " u) u), found AS (SELECT *, row_number() OVER (PARTITION BY image) n FROM (SELECT t.tableoid "
                         "leaf, t.ctid place, ROW(");
    for (guint i = 0; i < target->identity->len; i++) {
        g_string_append_printf(sql, "%st.%s", i > 0 ? ", " : "", identity_column(target, i)->name);
    }
    g_string_append_printf(sql, ")::text COLLATE \"C\" image FROM %s%s t", target->only, target->name);
    append_sieve(builder);
    /* Where there is a key, a second row with it must be hit too, and so be noticed. */
    g_string_append_printf(sql,
                           " OFFSET 0) t WHERE (image IN (SELECT image FROM wanted)) IS TRUE) "
                           "SELECT wanted.*, leaf, CASE WHEN wanted.n > 0 THEN place END place FROM wanted FULL JOIN "
                           "found USING (%s) OFFSET 0) u "
                           "WHERE t.ctid = u.place AND t.tableoid = u.leaf",
                           target->table->n_key == 0 ? "image, n" : "image");
}

static void build_change(SetSql *builder, const TableBatch *table, RecordKind kind)
{
    const Target *target = builder->target;

    for (guint i = 0; i < target->identity->len; i++) {
        add_parameter(builder, FROM_ORIGIN, i);
    }
    if (kind == RECORD_UPDATE) {
        build_assignments(builder, table);
        g_string_append_printf(builder->sql, "UPDATE %s%s t SET %s FROM ", target->only, target->name,
                               builder->assignments->str);
    } else {
        g_string_append_printf(builder->sql, "DELETE FROM %s%s t USING ", target->only, target->name);
    }
    if (!target->has_key_index) {
        match_by_scan(builder);
    } else if (target->only[0] != '\0' && (target->has_rival_index || !identity_column(target, 0)->has_array_type)) {
        match_by_order(builder);
    } else {
        match_by_index(builder);
    }
}

static Value value_for(const Effect *effect, const Parameter *parameter)
{
    switch (parameter->source) {
    case FROM_ORIGIN:
        return effect->origin[parameter->index];
    case FROM_ROW:
        return effect->row[parameter->index];
    case FROM_ABSENCE:
        return (Value){"", 0, effect->row[parameter->index].kind == VALUE_ABSENT ? VALUE_TEXT : VALUE_NULL};
    default:
        return (Value){.kind = VALUE_NULL};
    }
}

/* In the binary form, which needs no escaping. */
static void append_array(SetSql *builder, const Parameter *parameter)
{
    const uint32_t header[] = {1 /* dimension */, 0 /* flags */, OID_TEXT, builder->effects->len, 1 /* lower bound */};
    GString *out = builder->arrays;

    for (size_t i = 0; i < G_N_ELEMENTS(header); i++) {
        bytes_advance(out, put_integer(bytes_reserve(out, sizeof(uint32_t)), header[i], sizeof(uint32_t)));
    }
    for (guint i = 0; i < builder->effects->len; i++) {
        const Value value = value_for(builder->effects->pdata[i], parameter);
        uint8_t *at = put_integer(bytes_reserve(out, sizeof(uint32_t) + value.length),
                                  value.kind == VALUE_TEXT ? value.length : UINT32_MAX, sizeof(uint32_t));
        bytes_advance(out, value.length > 0 ? put_bytes(at, value.text, value.length) : at);
    }
}

static void build_values(SetSql *builder)
{
    size_t offset = 0;

    bytes_reset(&builder->arrays);
    g_array_set_size(builder->lengths, 0);
    g_ptr_array_set_size(builder->values, 0);
    for (guint i = 0; i < builder->parameters->len; i++) {
        const size_t before = builder->arrays->len;
        append_array(builder, &g_array_index(builder->parameters, Parameter, i));
        const int length = (int)(builder->arrays->len - before);
        g_array_append_val(builder->lengths, length);
    }
    for (guint i = 0; i < builder->lengths->len; i++) {
        g_ptr_array_add(builder->values, builder->arrays->str + offset);
        offset += (size_t)g_array_index(builder->lengths, int, i);
    }
}

Statement set_sql_build(SetSql *builder, const TableBatch *table, const GPtrArray *effects)
{
    const RecordKind kind = ((const Effect *)effects->pdata[0])->kind;

    builder->target = table->target;
    builder->effects = effects;
    g_string_truncate(builder->sql, 0);
    g_array_set_size(builder->parameters, 0);
    if (kind == RECORD_INSERT) {
        build_insert(builder);
    } else {
        build_change(builder, table, kind);
    }
    build_values(builder);
    return (Statement){
        .sql = builder->sql->str,
        .parameter_count = (int)builder->parameters->len,
        .values = (const char *const *)builder->values->pdata,
        .lengths = (const int *)(void *)builder->lengths->data,
        .rows = effects->len,
    };
}
