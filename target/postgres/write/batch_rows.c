#include "target/postgres/write/batch_rows.h"

#include "plan/type_oids.h"

/* The name of a parameter in a mapped table's subquery. A map's inputs have the names of the source's columns. */
#define RAW "\"raw %u\""

typedef struct {
    ValueSource source;
    uint32_t index;
} BatchParameter;

struct BatchRows {
    const PgRelation *relation;
    const GPtrArray *effects;
    GArray *slots;      /* the subquery's columns */
    GArray *parameters; /* the slots that are not computed, and the inputs of the others */
    GArray *outside;    /* the parameters that come before those, and that the subquery has no room for */
    guint number_slot;  /* of FROM_NUMBER, by which their elements are found */
    GString *sql;
    GString *arrays; /* all parameters, one after another */
    GPtrArray *values;
    GArray *lengths;
};

BatchRows *batch_rows_new(void)
{
    BatchRows *rows = g_new0(BatchRows, 1);

    rows->slots = g_array_new(FALSE, FALSE, sizeof(BatchParameter));
    rows->parameters = g_array_new(FALSE, FALSE, sizeof(BatchParameter));
    rows->outside = g_array_new(FALSE, FALSE, sizeof(BatchParameter));
    rows->sql = g_string_new(NULL);
    rows->arrays = g_string_new(NULL);
    rows->values = g_ptr_array_new();
    rows->lengths = g_array_new(FALSE, FALSE, sizeof(int));
    return rows;
}

void batch_rows_free(BatchRows *rows)
{
    g_array_unref(rows->slots);
    g_array_unref(rows->parameters);
    g_array_unref(rows->outside);
    g_string_free(rows->sql, TRUE);
    g_string_free(rows->arrays, TRUE);
    g_ptr_array_unref(rows->values);
    g_array_unref(rows->lengths);
    g_free(rows);
}

void batch_rows_begin(BatchRows *rows, const GPtrArray *effects)
{
    rows->relation = pg_relation(((const Effect *)effects->pdata[0])->owner->target_table);
    rows->effects = effects;
    g_array_set_size(rows->slots, 0);
    g_array_set_size(rows->parameters, 0);
    g_array_set_size(rows->outside, 0);
    g_string_truncate(rows->sql, 0);
}

guint batch_rows_add(BatchRows *rows, ValueSource source, uint32_t index)
{
    const BatchParameter slot = {source, index};

    return g_array_append_val(rows->slots, slot)->len;
}

/* The connection uses UTF-8, so text in any other encoding is sent as bytes. */
static bool is_sent_as_bytes(const PgRelation *relation)
{
    return strcmp(relation->base.table->encoding, "UTF8") != 0;
}

void batch_rows_refer(BatchRows *rows, ValueSource source, uint32_t index, GString *sql)
{
    const BatchParameter parameter = {source, index};

    if (rows->slots->len < MAX_COLUMNS || rows->relation->columns[index].computation != NULL) {
        g_string_append_printf(sql, "u.c%u", batch_rows_add(rows, source, index));
        return;
    }
    if (g_array_append_val(rows->outside, parameter)->len == 1) {
        rows->number_slot = batch_rows_add(rows, FROM_NUMBER, index);
    }
    if (is_sent_as_bytes(rows->relation)) {
        g_string_append_printf(sql, "convert_from(($%u::bytea[])[u.c%u::int], %s)", rows->outside->len,
                               rows->number_slot, rows->relation->encoding);
    } else {
        g_string_append_printf(sql, "($%u::text[])[u.c%u::int]", rows->outside->len, rows->number_slot);
    }
}

static void append_parameters(BatchRows *rows, bool is_raw)
{
    const BatchParameter nothing = {FROM_NOTHING, 0};

    if (rows->parameters->len == 0) {
        g_array_append_val(rows->parameters, nothing);
    }
    for (guint number = 1; number <= rows->parameters->len; number++) {
        g_string_append(rows->sql, number > 1 ? ", " : "(SELECT ");
        if (is_sent_as_bytes(rows->relation)) {
            g_string_append_printf(rows->sql, "convert_from(unnest($%u::bytea[]), %s) COLLATE \"default\" ",
                                   rows->outside->len + number, rows->relation->encoding);
        } else {
            g_string_append_printf(rows->sql, "unnest($%u::text[]) ", rows->outside->len + number);
        }
        g_string_append_printf(rows->sql, is_raw ? RAW : "c%u", number);
    }
    g_string_append_c(rows->sql, ')');
}

/* Each value is sent once. */
static void append_raw(BatchRows *rows, BatchParameter slot)
{
    guint place = 0;

    while (place < rows->parameters->len &&
           memcmp(&g_array_index(rows->parameters, BatchParameter, place), &slot, sizeof slot) != 0) {
        place++;
    }
    if (place == rows->parameters->len) {
        g_array_append_val(rows->parameters, slot);
    }
    g_string_append_printf(rows->sql, RAW, place + 1);
}

static void append_inputs(BatchRows *rows, ValueSource source, const GArray *inputs)
{
    const GArray *mentioned = rows->relation->mapping->mentioned;

    for (guint i = 0; i < mentioned->len; i++) {
        if (!map_expression_reads(&(MapExpression){.inputs = (GArray *)inputs}, index_at(mentioned, i))) {
            map_append_input(g_string_append(rows->sql, ", NULL"), rows->relation->mapping, index_at(mentioned, i));
        }
    }
    for (guint i = 0; i < inputs->len; i++) {
        g_string_append(rows->sql, ", ");
        append_raw(rows, (BatchParameter){source, index_at(inputs, i)});
        map_append_input(rows->sql, rows->relation->mapping, index_at(inputs, i));
    }
}

/* The new row's inputs are columns of the subquery, so that a volatile expression is evaluated for each row. The old
 * row's inputs get a subquery of their own, and that result is rounded as the target's column rounded it. */
static void append_computed(BatchRows *rows, BatchParameter slot, GArray *new_inputs)
{
    const PgColumn *column = &rows->relation->columns[slot.index];
    const GArray *inputs = column->computation->inputs;

    g_string_append(rows->sql, slot.source == FROM_ORIGIN ? "(SELECT " : "");
    map_append_expression(rows->sql, column->computation);
    if (slot.source == FROM_ORIGIN) {
        g_string_append_printf(rows->sql, "::%s FROM (SELECT 0 \"no input\"", column->exact_type);
        append_inputs(rows, FROM_ORIGIN, inputs);
        g_string_append(rows->sql, ") \"a row\")");
        return;
    }
    g_string_append_printf(rows->sql, "::%s", column->loose_type);
    for (guint i = 0; i < inputs->len; i++) {
        if (!map_expression_reads(&(MapExpression){.inputs = new_inputs}, index_at(inputs, i))) {
            g_array_append_vals(new_inputs, &g_array_index(inputs, uint32_t, i), 1);
        }
    }
}

static void append_mapped(BatchRows *rows)
{
    g_autoptr(GArray) new_inputs = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    g_string_append(rows->sql, "(SELECT ");
    for (guint i = 0; i < rows->slots->len; i++) {
        const BatchParameter slot = g_array_index(rows->slots, BatchParameter, i);
        g_string_append(rows->sql, i > 0 ? ", " : "");
        if (rows->relation->columns[slot.index].computation != NULL) {
            append_computed(rows, slot, new_inputs);
        } else {
            append_raw(rows, slot);
        }
        g_string_append_printf(rows->sql, " c%u", i + 1);
    }
    g_string_append(rows->sql, " FROM (SELECT *");
    append_inputs(rows, FROM_ROW, new_inputs);
    g_string_append(rows->sql, " FROM ");
    append_parameters(rows, true);
    g_string_append(rows->sql, " u) \"a row\" OFFSET 0)");
}

const char *batch_rows_subquery(BatchRows *rows)
{
    if (rows->relation->mapping != NULL) {
        append_mapped(rows);
    } else {
        g_array_append_vals(rows->parameters, rows->slots->data, rows->slots->len);
        append_parameters(rows, false);
    }
    return rows->sql->str;
}

static Value absence_of(const Value *value)
{
    return (Value){"", 0, value->kind == VALUE_ABSENT ? VALUE_TEXT : VALUE_NULL};
}

static Value value_for(const PgRelation *relation, const Effect *effect, const BatchParameter *parameter)
{
    switch (parameter->source) {
    case FROM_ORIGIN:
        return effect->origin[relation->columns[parameter->index].place];
    case FROM_ROW:
        return effect->row[parameter->index];
    case FROM_ABSENCE:
        return absence_of(&effect->row[parameter->index]);
    case FROM_EXPECTED:
        return effect->expected[parameter->index];
    case FROM_UNEXPECTED:
        return absence_of(&effect->expected[parameter->index]);
    default:
        return (Value){.kind = VALUE_NULL};
    }
}

/* In the binary form, which needs no escaping. */
static void append_array(BatchRows *rows, const BatchParameter *parameter)
{
    const uint32_t type = is_sent_as_bytes(rows->relation) ? OID_BYTEA : OID_TEXT;
    const uint32_t header[] = {1 /* dimension */, 0 /* flags */, type, rows->effects->len, 1 /* lower bound */};
    GString *out = rows->arrays;

    for (size_t i = 0; i < G_N_ELEMENTS(header); i++) {
        bytes_advance(out, put_integer(bytes_reserve(out, sizeof(uint32_t)), header[i], sizeof(uint32_t)));
    }
    for (guint i = 0; i < rows->effects->len; i++) {
        char digits[sizeof "4294967295"];
        const Value value = parameter->source == FROM_NUMBER
                                ? (Value){digits, (uint32_t)g_snprintf(digits, sizeof digits, "%u", i + 1), VALUE_TEXT}
                                : value_for(rows->relation, rows->effects->pdata[i], parameter);
        uint8_t *at = put_integer(bytes_reserve(out, sizeof(uint32_t) + value.length),
                                  value.kind == VALUE_TEXT ? value.length : UINT32_MAX, sizeof(uint32_t));
        bytes_advance(out, value.length > 0 ? put_bytes(at, value.text, value.length) : at);
    }
}

Statement batch_rows_statement(BatchRows *rows, const char *sql)
{
    size_t offset = 0;

    g_array_prepend_vals(rows->parameters, rows->outside->data, rows->outside->len);
    bytes_reset(&rows->arrays);
    g_array_set_size(rows->lengths, 0);
    g_ptr_array_set_size(rows->values, 0);
    for (guint i = 0; i < rows->parameters->len; i++) {
        const size_t before = rows->arrays->len;
        append_array(rows, &g_array_index(rows->parameters, BatchParameter, i));
        const int length = (int)(rows->arrays->len - before);
        g_array_append_val(rows->lengths, length);
    }
    for (guint i = 0; i < rows->lengths->len; i++) {
        g_ptr_array_add(rows->values, rows->arrays->str + offset);
        offset += (size_t)g_array_index(rows->lengths, int, i);
    }
    return (Statement){
        .sql = sql,
        .parameter_count = (int)rows->parameters->len,
        .values = (const char *const *)rows->values->pdata,
        .lengths = (const int *)(void *)rows->lengths->data,
        .rows = rows->effects->len,
    };
}
