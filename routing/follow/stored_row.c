#include "routing/follow/stored_row.h"

#include "plan/table.h"
#include "plan/type_oids.h"
#include "proto/message.h"

void stored_row_write(GString *out, const Pb__Table *table, const Value *row, uint64_t count)
{
    uint32_t attnum = 1;

    g_string_truncate(out, 0);
    if (count == 0) {
        return;
    }
    bytes_advance(out, put_varint(bytes_reserve(out, VARINT_MAX_BYTES), count));
    for (size_t i = 0; i < table->n_columns; i++, attnum++) {
        for (; attnum < MIN(table->columns[i]->attnum, MAX_COLUMNS); attnum++) {
            row_write(out, &(Value){.kind = VALUE_NULL}, 1);
        }
        row_write(out, &row[i], 1);
    }
}

static const Pb__Fill *find_fill(Pb__Fill *const *fills, size_t count, uint32_t attnum)
{
    for (size_t i = 0; i < count; i++) {
        if (fills[i]->attnum == attnum) {
            return fills[i];
        }
    }
    return NULL;
}

static Value fill_of(const Pb__RowStoreTable *entry, uint32_t attnum)
{
    const Pb__Fill *fill = find_fill(entry->fills, entry->n_fills, attnum);

    return fill != NULL && !fill->is_null ? (Value){fill->text, (uint32_t)strlen(fill->text), VALUE_TEXT}
                                          : (Value){.kind = VALUE_NULL};
}

uint64_t stored_row_read(Cursor bytes, const Pb__Table *table, const Pb__RowStoreTable *entry, Value *row)
{
    const uint64_t count = cursor_varint(&bytes);
    uint32_t attnum = 0;

    for (size_t i = 0; count > 0 && i < table->n_columns; i++) {
        const uint32_t wanted = table->columns[i]->attnum;

        for (; attnum < wanted && cursor_left(&bytes) > 0; attnum++) {
            row_read(&bytes, &row[i], 1);
        }
        if (attnum != wanted || wanted == 0) {
            row[i] = fill_of(entry, wanted);
        }
    }
    return count;
}

static bool keeps_key(const Pb__Table *before, const Pb__Table *table)
{
    return (!table_has_firm_key(before) && !table_has_firm_key(table)) || table_has_same_key(table, before);
}

bool stored_table_needs_new_keys(const Pb__Table *before, const Pb__Table *table)
{
    bool is_same = before->n_columns == table->n_columns;

    for (size_t i = 0; is_same && i < table->n_columns; i++) {
        is_same = before->columns[i]->attnum == table->columns[i]->attnum;
    }
    return !is_same && !table_has_firm_key(table);
}

/* Whether the column's values have the same text as before. */
static bool keeps_text(const Pb__Column *earlier, const Pb__Column *column)
{
    return earlier->base_type_oid == column->base_type_oid || column->base_type_oid == OID_TEXT ||
           column->base_type_oid == OID_VARCHAR;
}

void stored_table_apply_change(Pb__RowStoreTable *entry, const Pb__Table *before, const Pb__Table *table)
{
    bool stays_valid = !table->change->needs_load && !table->change->renames_labels && keeps_key(before, table);

    for (size_t i = 0; stays_valid && i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        const Pb__Column *earlier = table_column(before, column->attnum);
        const Pb__Fill *fill = find_fill(table->change->fills, table->change->n_fills, column->attnum);

        stays_valid = earlier != NULL ? keeps_text(earlier, column)
                                      : fill != NULL && !table_is_unsent_column(before, column->name);
        if (stays_valid && earlier == NULL) {
            MESSAGE_APPEND(entry, fills, (Pb__Fill *)message_copy(fill));
        }
    }
    entry->version = stays_valid ? stored_version(table) : ~stored_version(table);
}
