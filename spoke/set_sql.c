#include "spoke/set_sql.h"

#include "proto/type_oids.h"
#include "spoke/match_sql.h"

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
    GString *rows;
    GString *new_values;
    GArray *parameters;
    GString *arrays; /* all parameters, one behind the other */
    GPtrArray *values;
    GArray *lengths;
};

SetSql *set_sql_new(void)
{
    SetSql *builder = g_new0(SetSql, 1);

    builder->sql = g_string_new(NULL);
    builder->rows = g_string_new(NULL);
    builder->new_values = g_string_new(NULL);
    builder->parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
    builder->arrays = g_string_new(NULL);
    builder->values = g_ptr_array_new();
    builder->lengths = g_array_new(FALSE, FALSE, sizeof(int));
    return builder;
}

void set_sql_free(SetSql *builder)
{
    g_string_free(builder->sql, TRUE);
    g_string_free(builder->rows, TRUE);
    g_string_free(builder->new_values, TRUE);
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

/* The connection speaks UTF-8, so text in any other encoding goes as bytes. */
static bool goes_as_bytes(const Target *target)
{
    return strcmp(target->table->encoding, "UTF8") != 0;
}

/* A subquery with a row for each effect. */
static const char *build_rows(SetSql *builder)
{
    GString *sql = g_string_assign(builder->rows, "(SELECT ");

    if (builder->parameters->len == 0) {
        add_parameter(builder, FROM_NOTHING, 0);
    }
    for (guint number = 1; number <= builder->parameters->len; number++) {
        g_string_append(sql, number > 1 ? ", " : "");
        if (goes_as_bytes(builder->target)) {
            g_string_append_printf(sql, "convert_from(unnest($%u::bytea[]), %s) COLLATE \"default\" c%u", number,
                                   builder->target->encoding, number);
        } else {
            g_string_append_printf(sql, "unnest($%u::text[]) c%u", number, number);
        }
    }
    return g_string_append_c(sql, ')')->str;
}

static const TargetColumn *written_column(const Target *target, guint i)
{
    return &target->columns[index_at(target->written, i)];
}

/* Up to the values. `more` names columns to fill besides the source's. */
static void append_insert(SetSql *builder, const GPtrArray *more)
{
    const Target *target = builder->target;
    GString *sql = builder->sql;

    g_string_append_printf(sql, "INSERT INTO %s ", target->name);
    for (guint i = 0; i < target->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "(", written_column(target, i)->name);
    }
    for (guint i = 0; more != NULL && i < more->len; i++) {
        g_string_append_printf(sql, ", %s", (const char *)more->pdata[i]);
    }
    g_string_append(sql, target->written->len > 0 ? ") OVERRIDING SYSTEM VALUE SELECT " : "SELECT ");
}

static void build_insert(SetSql *builder)
{
    const Target *target = builder->target;

    append_insert(builder, NULL);
    for (guint i = 0; i < target->written->len; i++) {
        g_string_append_printf(builder->sql, "%sc%u::%s", i > 0 ? ", " : "",
                               add_parameter(builder, FROM_ROW, index_at(target->written, i)),
                               written_column(target, i)->loose_type);
    }
    g_string_append_printf(builder->sql, " FROM %s u", build_rows(builder));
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

/* What an update leaves in a column. */
static void append_new_value(SetSql *builder, const TableBatch *table, uint32_t index)
{
    const TargetColumn *column = &builder->target->columns[index];
    GString *sql = builder->new_values;

    if (!table->is_changed[index]) {
        g_string_append_printf(sql, "t.%s", column->name);
        return;
    }
    const guint value = add_parameter(builder, FROM_ROW, index);
    if (!builder->target->table->whole_old_rows && is_ever_absent(builder->effects, index)) {
        g_string_append_printf(sql, "CASE WHEN u.c%u IS NULL THEN u.c%u::%s ELSE t.%s END",
                               add_parameter(builder, FROM_ABSENCE, index), value, column->loose_type, column->name);
    } else {
        g_string_append_printf(sql, "u.c%u::%s", value, column->loose_type);
    }
}

/* Whether an UPDATE has a column that it may set, and none to set that it may not. */
static bool updates_in_place(const TableBatch *table)
{
    bool has_plain_column = false;

    for (guint i = 0; i < table->target->written->len; i++) {
        const bool is_identity = written_column(table->target, i)->is_identity;
        if (is_identity && table->is_changed[index_at(table->target->written, i)]) {
            return false;
        }
        has_plain_column = has_plain_column || !is_identity;
    }
    return has_plain_column;
}

static void build_update(SetSql *builder, const TableBatch *table)
{
    const Target *target = builder->target;
    GString *assignments = builder->new_values;

    for (guint i = 0; i < target->written->len; i++) {
        if (table->is_changed[index_at(target->written, i)]) {
            g_string_append_printf(assignments, "%s%s = ", assignments->len > 0 ? ", " : "",
                                   written_column(target, i)->name);
            append_new_value(builder, table, index_at(target->written, i));
        }
    }
    /* An update that changed nothing must still find its row. */
    for (guint i = target->written->len; assignments->len == 0 && i-- > 0;) {
        const TargetColumn *column = written_column(target, i);
        if (!column->is_identity) {
            g_string_append_printf(assignments, "%s = t.%s", column->name, column->name);
        }
    }
    g_string_append_printf(builder->sql, "UPDATE %s%s t SET %s FROM ", target->only, target->name, assignments->str);
    match_sql_append(builder->sql, builder->effects, build_rows(builder));
}

static void build_delete(SetSql *builder)
{
    g_string_append_printf(builder->sql, "DELETE FROM %s%s t USING ", builder->target->only, builder->target->name);
    match_sql_append(builder->sql, builder->effects, build_rows(builder));
}

/* Only an INSERT can choose the value of a GENERATED ALWAYS identity. It keeps all that the update would have kept. */
static void build_replacement(SetSql *builder, const TableBatch *table)
{
    const Target *target = builder->target;
    const GPtrArray *own = target->written->len > 0 ? target->own_columns : NULL;

    for (guint i = 0; i < target->written->len; i++) {
        g_string_append(builder->new_values, i > 0 ? ", " : "");
        append_new_value(builder, table, index_at(target->written, i));
    }
    for (guint i = 0; own != NULL && i < own->len; i++) {
        g_string_append_printf(builder->new_values, ", t.%s", (const char *)own->pdata[i]);
    }
    g_string_append(builder->sql, "WITH gone AS (");
    build_delete(builder);
    g_string_append_printf(builder->sql, " RETURNING %s) ", own != NULL ? builder->new_values->str : "1");
    append_insert(builder, own);
    g_string_append(builder->sql, own != NULL ? "* FROM gone" : "FROM gone");
}

static void build_change(SetSql *builder, const TableBatch *table, const Effect *first)
{
    for (guint i = 0, count = match_sql_columns(first); i < count; i++) {
        add_parameter(builder, FROM_ORIGIN, i);
    }
    g_string_truncate(builder->new_values, 0);
    if (first->kind == RECORD_DELETE) {
        build_delete(builder);
    } else if (updates_in_place(table)) {
        build_update(builder, table);
    } else {
        build_replacement(builder, table);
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
    const uint32_t type = goes_as_bytes(builder->target) ? OID_BYTEA : OID_TEXT;
    const uint32_t header[] = {1 /* dimension */, 0 /* flags */, type, builder->effects->len, 1 /* lower bound */};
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
    const Effect *first = effects->pdata[0];

    builder->target = table->target;
    builder->effects = effects;
    g_string_truncate(builder->sql, 0);
    g_array_set_size(builder->parameters, 0);
    if (first->kind == RECORD_INSERT) {
        build_insert(builder);
    } else {
        build_change(builder, table, first);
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
