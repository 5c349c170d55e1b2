/* A large value may fit into an index only with the source's compression method. A column without an index keeps the
 * target's default method, unless the source has chosen one for it. */
#include "postgres/client/quote.h"
#include "target/postgres/diff/schema_diff.h"

static bool is_indexed(const Pb__TableDefinition *definition, const char *column)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        for (size_t k = 0; k < definition->indexes[i]->n_columns; k++) {
            if (strcmp(definition->indexes[i]->columns[k], column) == 0) {
                return true;
            }
        }
    }
    return false;
}

void schema_diff_change_compression(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                                    const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own)
{
    const bool is_changed = previous == NULL || (previous->compression[0] != '\0' &&
                                                 strcmp(previous->compression, wanted->compression) != 0);
    /* A change of type resets the method to the default. */
    const bool is_retyped =
        previous != NULL && strcmp(previous->type, wanted->type) != 0 && strcmp(own->type, wanted->type) != 0;
    const char *method = own->compression[0] == '\0' || is_retyped ? diff->default_compression : own->compression;
    const bool is_chosen = wanted->has_own_compression || (previous != NULL && previous->has_own_compression);

    if (wanted->compression[0] == '\0' || strcmp(wanted->compression, method) == 0 || (diff->halts && !is_changed)) {
        return;
    }
    if ((is_chosen && (is_changed || wanted->is_own)) || is_indexed(diff->wanted, wanted->name)) {
        g_autofree char *column = quoted_identifier(wanted->name);
        g_autofree char *quoted = quoted_identifier(wanted->compression);

        ddl_script_add(diff->script, STEP_OPTIONAL, "ALTER TABLE %s ALTER COLUMN %s SET COMPRESSION %s",
                       diff->table->label, column, quoted);
    }
}
