#include "ingest/copy/change_rows.h"

#include "ingest/value/convert.h"
#include "plan/table.h"
#include "plan/type_oids.h"

static const Value ABSENT = {.kind = VALUE_ABSENT};

ChangeRows *change_rows_new(Pb__FeedFormat format)
{
    ChangeRows *rows = g_new0(ChangeRows, 1);

    rows->format = format;
    return rows;
}

void change_rows_free(ChangeRows *rows)
{
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        for (size_t side = 0; side < G_N_ELEMENTS(rows->scratch); side++) {
            if (rows->scratch[side][i] != NULL) {
                g_string_free(rows->scratch[side][i], TRUE);
            }
        }
    }
    g_free(rows);
}

/* Keeps the first failure in `*failure`. */
static void read_image(const ChangeRows *rows, const Binding *binding, const Value *image, Value *row,
                       GString **scratch, GError **failure)
{
    const Pb__Table *table = binding->layout.table;

    for (size_t i = 0; i < table->n_columns; i++) {
        const int from = g_array_index(binding->layout.from, int, i);

        row[i] = image != NULL && from != NOT_IN_FEED ? image[from] : ABSENT;
        if (row[i].kind != VALUE_TEXT || *failure != NULL) {
            continue;
        }
        if (scratch[i] == NULL) {
            scratch[i] = g_string_new(NULL);
        }
        bytes_reset(&scratch[i]);
        /* A map that overwrites the column is how the operator allows its value to be rounded. */
        const ValueConversion conversion = {rows->format, &binding->feed->columns[from], table->columns[i],
                                            table->n_map > 0 &&
                                                table_mapped_column(table, table->columns[i]->name) != NULL};
        if (!value_convert(&conversion, &row[i], scratch[i], failure)) {
            row[i] = image[from];
            error_prefix(failure, "the column %s of %s: ", table->columns[i]->name, table->label);
        }
    }
}

bool change_rows_read(ChangeRows *rows, const Binding *binding, const FeedEvent *event, GError **error)
{
    const GArray *lacking = binding->layout.lacking;
    g_autoptr(GError) failure = NULL;

    for (guint i = 0; event->after != NULL && failure == NULL && i < lacking->len; i++) {
        if (event->after[index_at(lacking, i)].kind == VALUE_TEXT) {
            binding_lacks_column(binding, index_at(lacking, i), "the feed has no schema to create it from", &failure);
        }
    }
    read_image(rows, binding, event->after, rows->change.new_row, rows->scratch[0], &failure);
    read_image(rows, binding, event->before, rows->change.old_row, rows->scratch[1], &failure);
    return failure == NULL || error_pass(error, &failure);
}

bool hint_log_all_columns(const Binding *binding, GError **error)
{
    g_autofree char *name = g_ascii_strup(binding->oracle->label, -1);

    return error_hint(error, "for later changes, in Oracle: ALTER TABLE %s ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS",
                      name);
}

static bool complete_insert(ChangeRows *rows, const Binding *binding, GError **error)
{
    const Pb__Table *table = binding->layout.table;

    for (size_t i = 0; i < table->n_columns; i++) {
        Value *value = &rows->change.new_row[i];

        if (value->kind == VALUE_ABSENT && rows->format == PB__FEED_FORMAT__DEBEZIUM) {
            error_set(error, ERROR_PROBLEM, "an INSERT of %s has a placeholder in place of the value of %s",
                      table->label, table->columns[i]->name);
            error_hint(error, "set lob.enabled=true in the connector, and take a new snapshot");
            return error_hint(error, "or leave the column out, with `exclude` for %s under feed.tables",
                              binding->oracle->label);
        }
        value->kind = value->kind == VALUE_ABSENT ? VALUE_NULL : value->kind;
    }
    return true;
}

bool row_has_whole_key(const Pb__Table *table, const Value *row)
{
    for (size_t i = 0; i < table->n_key; i++) {
        if (row[table->key[i]].kind != VALUE_TEXT) {
            return false;
        }
    }
    return table->n_key > 0;
}

static bool check_key(const Binding *binding, RecordKind kind, const Value *old_row, GError **error)
{
    const Pb__Table *table = binding->layout.table;

    for (size_t i = 0; i < table->n_key; i++) {
        const ValueKind found = old_row[table->key[i]].kind;

        if (found == VALUE_ABSENT || (found == VALUE_NULL && !table->key_is_loose)) {
            error_set(error, ERROR_PROBLEM,
                      "the %s of %s has no value for the key's column %s, so its row cannot be found",
                      record_verb(kind), table->label, table->columns[table->key[i]]->name);
            error_hint(error, "set `key` for %s to columns that Oracle logs and that are never NULL",
                       binding->oracle->label);
            return hint_log_all_columns(binding, error);
        }
    }
    return true;
}

/* Without a whole key, only all its values identify a row. */
static bool check_identity(const ChangeRows *rows, const Binding *binding, RecordKind kind, GError **error)
{
    const Pb__Table *table = binding->layout.table;
    const bool has_whole_key = row_has_whole_key(table, rows->change.old_row);

    if (!check_key(binding, kind, rows->change.old_row, error)) {
        return false;
    }
    for (size_t i = 0; !has_whole_key && i < table->n_columns; i++) {
        if (rows->change.old_row[i].kind == VALUE_ABSENT) {
            error_set(error, ERROR_PROBLEM,
                      "%s has no key, and the %s lacks the old value of %s, so its row cannot be found", table->label,
                      record_verb(kind), table->columns[i]->name);
            error_hint(error, "give the table a primary key in the copy, or set `key` for %s", binding->oracle->label);
            if (rows->format == PB__FEED_FORMAT__OPENLOGREPLICATOR) {
                error_hint(error, "for later changes, set \"column\": 2 in OpenLogReplicator's format");
            }
            return hint_log_all_columns(binding, error);
        }
    }
    return true;
}

/* A mapped column can be computed if all its inputs are there. It can be left alone if none of them may have changed.
 */
static bool check_map_inputs(const Change *change, const Binding *binding, guint index, GError **error)
{
    const Pb__Table *table = binding->layout.table;
    const GArray *inputs = binding->target_table->map_inputs->pdata[index];
    const char *missing = NULL;
    bool is_computed = false;

    for (guint i = 0; i < inputs->len; i++) {
        const uint32_t input = index_at(inputs, i);

        if (change->new_row[input].kind == VALUE_ABSENT) {
            missing = table->columns[input]->name;
        } else if (!table_has_in_key(table, input) || !value_equal(&change->new_row[input], &change->old_row[input])) {
            is_computed = true;
        }
    }
    if (missing == NULL || !is_computed) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "an UPDATE of %s lacks the value of %s, which the map needs to compute %s",
              table->label, missing, table->map[index]->column);
    error_hint(error, "make %s a generated column of the copy, in place of the map", table->map[index]->column);
    return hint_log_all_columns(binding, error);
}

static bool complete_update(ChangeRows *rows, const Binding *binding, GError **error)
{
    const Pb__Table *table = binding->layout.table;
    Change *change = &rows->change;

    for (size_t i = 0; i < table->n_columns; i++) {
        change->new_row[i] = change->new_row[i].kind == VALUE_ABSENT ? change->old_row[i] : change->new_row[i];
    }
    /* GoldenGate may send no before image, unless the key changes. */
    for (size_t i = 0; i < table->n_key; i++) {
        Value *old = &change->old_row[table->key[i]];
        *old = old->kind == VALUE_ABSENT ? change->new_row[table->key[i]] : *old;
    }
    for (guint i = 0; i < binding->target_table->map_inputs->len; i++) {
        if (!check_map_inputs(change, binding, i, error)) {
            return false;
        }
    }
    return true;
}

static bool may_hold_lob(const Pb__Column *column)
{
    switch (column->base_type_oid) {
    case OID_BOOL:
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_NUMERIC:
    case OID_FLOAT4:
    case OID_FLOAT8:
    case OID_DATE:
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
    case OID_INTERVAL:
    case OID_UUID:
        return false;
    default:
        return column->base_typmod < 0;
    }
}

/* Oracle logs all of a deleted row but its LOBs, and OpenLogReplicator may leave out the NULLs. With a schema, the
 * parser has put them back. */
static void complete_delete(ChangeRows *rows, const Binding *binding)
{
    const Pb__Table *table = binding->layout.table;
    Value *row = rows->change.old_row;

    if (rows->format != PB__FEED_FORMAT__OPENLOGREPLICATOR || binding->feed->has_schema ||
        row_has_whole_key(table, row)) {
        return;
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        row[i].kind = row[i].kind == VALUE_ABSENT && !may_hold_lob(table->columns[i]) ? VALUE_NULL : row[i].kind;
    }
}

bool change_rows_complete(ChangeRows *rows, const Binding *binding, RecordKind kind, GError **error)
{
    if (kind == RECORD_INSERT) {
        return complete_insert(rows, binding, error);
    }
    if (kind == RECORD_DELETE) {
        complete_delete(rows, binding);
    }
    return (kind == RECORD_DELETE || complete_update(rows, binding, error)) &&
           check_identity(rows, binding, kind, error);
}
