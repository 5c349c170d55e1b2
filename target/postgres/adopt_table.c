#include "target/postgres/adopt_table.h"

#include "postgres/catalog/type_layouts.h"
#include "postgres/definition/money.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/relation.h"

/* No definitions of types come without a load, so composite types are compared by their layouts. */
static bool check_layouts(Target *target, const PgRelation *relation, GError **error)
{
    const Pb__Table *table = relation->base.table;
    g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; i < table->n_columns; i++) {
        g_array_append_val(types, relation->columns[i].type_oid);
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(pg_database(target), types, error);
    for (size_t i = 0; layouts != NULL && i < table->n_columns; i++) {
        const char *own = g_hash_table_lookup(layouts, GUINT_TO_POINTER(relation->columns[i].type_oid));
        if (own != NULL && strcmp(own, table->columns[i]->layout) != 0) {
            error_set(error, ERROR_PROBLEM, "the column %s of %s holds (%s) on the target, and (%s) on the source",
                      relation->columns[i].name, table->label, own, table->columns[i]->layout);
            return error_hint(
                error, "give its type the source's attributes, in their order; `load: replace` also allows wider ones");
        }
    }
    return layouts != NULL;
}

/* Checks money and generated columns. Only a table that has those comes with its definition. */
static bool check_computed(Target *target, const Pb__Table *table, GError **error)
{
    Database *database = pg_database(target);

    if (table->change->definition == NULL) {
        return true;
    }
    g_autoptr(Pb__TableDefinition) own = definition_read_needs(database, table->label, error);
    return own != NULL && money_check_definition(table->change->definition, own, error) &&
           generated_check(database, table, table->change->definition, error);
}

/* Stores what the plan says about the table, for the schema diff of its next change. */
static bool store_definition(Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    definition->oid = table->oid;
    definition->lacks_defaults = true;
    for (size_t i = 0; i < table->n_columns; i++) {
        Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);
        column->name = g_strdup(table->columns[i]->name);
        column->type = g_strdup(table->columns[i]->type);
        column->attnum = table->columns[i]->attnum;
        column->not_null = table->columns[i]->not_null;
        MESSAGE_APPEND(definition, columns, column);
    }
    for (size_t i = 0; i < table->n_indexes; i++) {
        Pb__IndexDefinition *index = MESSAGE_NEW(index_definition);
        index->oid = table->indexes[i];
        MESSAGE_APPEND(definition, indexes, index);
    }
    return stored_definition_set(target, table->label, definition, error);
}

bool adopt_table(Target *target, const TargetTable *target_table, GError **error)
{
    return pg_wait(target, error) != NULL && check_layouts(target, pg_relation(target_table), error) &&
           check_computed(target, target_table->table, error) && store_definition(target, target_table->table, error);
}
