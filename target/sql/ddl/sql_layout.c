#include "target/sql/ddl/sql_layout.h"

#include "proto/record.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/value/sql_types.h"

Pb__SqlLayout *sql_layout_new(const Dialect *dialect, const Pb__Table *table, const Pb__TableDefinition *definition)
{
    Pb__SqlLayout *layout = MESSAGE_NEW(sql_layout);
    g_auto(GStrv) types = sql_types_choose(dialect, table);

    layout->name = sql_table_name(dialect, table->schema, table->name);
    layout->source_oid = table->oid;
    layout->column_hash = table->column_hash;
    layout->has_firm_key = table_has_firm_key(table);
    for (size_t i = 0; i < table->n_columns; i++) {
        Pb__SqlLayoutColumn *column = MESSAGE_NEW(sql_layout_column);

        column->attnum = table->columns[i]->attnum;
        column->name = sql_column_name(dialect, table->columns[i]->name);
        column->source_type = g_strdup(table->columns[i]->base_type);
        column->target_type = g_strdup(types[i]);
        MESSAGE_APPEND(layout, columns, column);
        layout->last_attnum = MAX(layout->last_attnum, column->attnum);
    }
    for (size_t i = 0; i < table->n_key; i++) {
        layout->columns[table->key[i]]->is_key = true;
    }
    for (size_t i = 0; definition != NULL && i < definition->n_columns; i++) {
        layout->last_attnum = MAX(layout->last_attnum, definition->columns[i]->attnum);
    }
    return layout;
}

Pb__SqlLayoutColumn *sql_layout_column(const Pb__SqlLayout *layout, uint32_t attnum)
{
    for (size_t i = 0; i < layout->n_columns; i++) {
        if (layout->columns[i]->attnum == attnum) {
            return layout->columns[i];
        }
    }
    return NULL;
}

const Pb__SqlLayoutColumn *sql_layout_earlier_column(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout,
                                                     const Pb__SqlLayoutColumn *column)
{
    if (previous->source_oid == layout->source_oid) {
        return sql_layout_column(previous, column->attnum);
    }
    for (size_t i = 0; i < previous->n_columns; i++) {
        if (strcmp(previous->columns[i]->name, column->name) == 0) {
            return previous->columns[i];
        }
    }
    return NULL;
}

bool sql_layout_uses_name(const Dialect *dialect, const Pb__SqlLayout *layout, const char *name)
{
    for (size_t i = 0; i < layout->n_columns; i++) {
        if (sql_names_equal(dialect, SQL_CURRENT_NAME(layout->columns[i]), name)) {
            return true;
        }
    }
    return false;
}

static size_t count_primary_key(const Pb__SqlLayout *layout)
{
    size_t count = 0;

    for (size_t i = 0; layout->has_firm_key && i < layout->n_columns; i++) {
        count += layout->columns[i]->is_key ? 1 : 0;
    }
    return count;
}

bool sql_layout_changes_key(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout)
{
    bool changes = count_primary_key(previous) != count_primary_key(layout);

    for (size_t i = 0; !changes && layout->has_firm_key && i < layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *column = layout->columns[i];
        const Pb__SqlLayoutColumn *earlier = sql_layout_earlier_column(previous, layout, column);

        changes = column->is_key &&
                  (earlier == NULL || !earlier->is_key || strcmp(earlier->target_type, column->target_type) != 0);
    }
    return previous->is_own && changes;
}

bool sql_layout_keeps_columns(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout)
{
    bool keeps = previous->n_columns == layout->n_columns;

    for (size_t i = 0; keeps && i < layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *column = layout->columns[i];
        const Pb__SqlLayoutColumn *earlier = sql_layout_earlier_column(previous, layout, column);

        keeps = earlier != NULL && strcmp(earlier->name, column->name) == 0 &&
                strcmp(earlier->source_type, column->source_type) == 0;
    }
    return keeps;
}

bool sql_layout_changes_types(const Pb__SqlLayout *previous, const Pb__SqlLayout *layout)
{
    for (size_t i = 0; i < layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *earlier = sql_layout_earlier_column(previous, layout, layout->columns[i]);

        if (earlier != NULL && earlier->is_own && strcmp(earlier->target_type, layout->columns[i]->target_type) != 0) {
            return true;
        }
    }
    return false;
}
