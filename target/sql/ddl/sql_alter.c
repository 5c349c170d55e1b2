#include "target/sql/ddl/sql_alter.h"

#include "postgres/compat/type_fit.h"
#include "target/sql/ddl/sql_columns.h"
#include "target/sql/ddl/sql_plain_indexes.h"
#include "target/sql/state/sql_table_states.h"

/* Whether the definition says which value the existing rows have in a column that rows did not carry so far. */
static bool can_fill(const Pb__Table *table, const Pb__SqlLayout *previous, uint32_t attnum)
{
    const Pb__TableDefinition *definition = table->change->definition;

    /* An older column was generated until now, and has a value of its own in each row. */
    for (size_t i = 0; attnum > previous->last_attnum && i < definition->n_columns; i++) {
        const Pb__ColumnDefinition *column = definition->columns[i];

        if (column->attnum == attnum) {
            /* The value is in UTF-8, while a codec expects the source's encoding. */
            return column->generation[0] == '\0' &&
                   (g_str_is_ascii(column->missing) || strcmp(table->encoding, "UTF8") == 0);
        }
    }
    return false;
}

static bool keeps_rows(const Pb__Table *table, const Pb__SqlLayout *previous, const Pb__SqlLayout *layout)
{
    bool keeps = previous->source_oid == layout->source_oid && !sql_layout_changes_key(previous, layout) &&
                 !sql_layout_changes_types(previous, layout);

    for (size_t i = 0; keeps && i < layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *column = layout->columns[i];
        const Pb__SqlLayoutColumn *earlier = sql_layout_column(previous, column->attnum);

        keeps = earlier != NULL ? type_holds(earlier->source_type, column->source_type)
                                : can_fill(table, previous, column->attnum);
    }
    return keeps;
}

static bool alter_table(SqlTarget *target, const Pb__Table *table, const Pb__SqlLayout *previous, bool *needs_load,
                        GError **error)
{
    const Pb__TableDefinition *definition = table->change->definition;
    g_autoptr(Pb__SqlLayout) layout = sql_layout_new(target->dialect, table, definition);
    g_autoptr(SqlTableInfo) info = NULL;

    if (!sql_catalog_read_table(target->connection, SQL_CURRENT_NAME(previous), &info, error)) {
        return false;
    }
    *needs_load = info == NULL || !keeps_rows(table, previous, layout);
    if (*needs_load) {
        return true;
    }
    layout->last_attnum = MAX(layout->last_attnum, previous->last_attnum);
    if (definition->is_partial) {
        sql_plain_indexes_keep(previous, definition, layout);
    } else {
        sql_plain_indexes_add(target->dialect, table, definition, layout);
    }
    SqlTable *described = sql_columns_change(
        target, &(SqlColumnChange){table, previous, layout, info, definition, false}, needs_load, error);
    if (described == NULL) {
        return false;
    }
    target_table_free(&described->base);
    return true;
}

bool sql_alter(Target *target, const Pb__Table *table, bool *needs_load, GError **error)
{
    SqlTarget *sql = sql_target(target);
    const StoredTableState *stored = sql_table_states_find(sql, table->label);
    const Pb__SqlLayout *layout = sql_table_states_layout(sql, table->label);
    g_autoptr(GError) refusal = NULL;

    /* An enum's labels are stored as text in each row. What the target does not support is left for the load to refuse,
     * because the spoke must get past this change to see a fix on the source or in the configuration. */
    *needs_load = table->change->renames_labels || stored == NULL || layout == NULL ||
                  layout->column_hash != stored->column_hash || !sql_table_check_supported(sql, table, &refusal);
    if (*needs_load) {
        return true;
    }
    g_autoptr(Pb__SqlLayout) previous = message_copy(layout);
    return alter_table(sql, table, previous, needs_load, error);
}
