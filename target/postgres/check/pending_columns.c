#include "target/postgres/check/pending_columns.h"

#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/session/pg_target.h"
#include "target/postgres/state/stored_tables.h"

static bool is_generated_alike(const Pb__Table *table, const Pb__TableDefinition *generated_definitions,
                               const Pb__ColumnDefinition *column)
{
    /* A spoke may have taken a generated column as a plain one. */
    if (column->generation[0] == '\0') {
        return !table_is_unsent_column(table, column->name);
    }
    for (size_t i = 0; generated_definitions != NULL && i < generated_definitions->n_columns; i++) {
        if (strcmp(generated_definitions->columns[i]->name, column->name) == 0) {
            return strcmp(generated_definitions->columns[i]->generation, column->generation) == 0;
        }
    }
    return false;
}

static bool has_same_type(const Pb__Table *table, const Pb__TableDefinition *taken, const Pb__ColumnDefinition *column)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *now = table->columns[i];
        if (strcmp(now->name, column->name) == 0) {
            return strcmp(now->type, column->type) == 0 && (taken->oid != table->oid || now->attnum == column->attnum);
        }
    }
    return table_is_unsent_column(table, column->name);
}

static void compare(const Pb__Table *table, const Pb__TableDefinition *generated_definitions,
                    const Pb__TableDefinition *taken, GHashTable *pending)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        g_hash_table_add(pending, quoted_identifier(table->columns[i]->name));
    }
    /* A table that was taken without a load has no record of its generated columns. */
    for (size_t i = 0; !taken->lacks_defaults && i < table->n_unsent; i++) {
        g_hash_table_add(pending, quoted_identifier(table->unsent[i]));
    }
    for (size_t i = 0; i < taken->n_columns; i++) {
        const Pb__ColumnDefinition *column = taken->columns[i];
        g_autofree char *name = quoted_identifier(column->name);
        /* The spoke leaves a column that a map fills as it is. */
        if (column->attnum == 0 || table_mapped_column(table, column->name) != NULL ||
            (has_same_type(table, taken, column) &&
             (taken->lacks_defaults || is_generated_alike(table, generated_definitions, column)))) {
            g_hash_table_remove(pending, name);
        } else {
            g_hash_table_add(pending, g_steal_pointer(&name));
        }
    }
}

GHashTable *pending_columns_read(Database *database, const Pb__Table *table,
                                 const Pb__TableDefinition *generated_definitions, GError **error)
{
    g_autoptr(GHashTable) pending = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Pb__TableDefinition) taken = NULL;

    if (!stored_definition_query(database, table->label, &taken, error)) {
        return NULL;
    }
    if (taken != NULL) {
        compare(table, generated_definitions, taken, pending);
    }
    return g_steal_pointer(&pending);
}
