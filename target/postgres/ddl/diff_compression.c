/* A value may fit an index only under the source's method of compression. For a column that no index has, the target's
 * default will do in place of the source's. */
#include "postgres/client/quote.h"
#include "target/postgres/ddl/schema_diff.h"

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

void alteration_change_compression(const Alteration *alteration, const Pb__ColumnDefinition *wanted,
                                   const Pb__ColumnDefinition *former, const Pb__ColumnDefinition *own)
{
    const bool is_changed =
        former == NULL || (former->compression[0] != '\0' && strcmp(former->compression, wanted->compression) != 0);
    /* A column that is retyped goes back to the default. */
    const bool is_retyped =
        former != NULL && strcmp(former->type, wanted->type) != 0 && strcmp(own->type, wanted->type) != 0;
    const char *method = own->compression[0] == '\0' || is_retyped ? alteration->default_compression : own->compression;
    const bool is_chosen = wanted->has_own_compression || (former != NULL && former->has_own_compression);

    if (wanted->compression[0] == '\0' || strcmp(wanted->compression, method) == 0 ||
        (alteration->halts && !is_changed)) {
        return;
    }
    if ((is_chosen && (is_changed || wanted->is_own)) || is_indexed(alteration->wanted, wanted->name)) {
        g_autofree char *column = quoted_identifier(wanted->name);
        g_autofree char *quoted = quoted_identifier(wanted->compression);

        migration_add(alteration->migration, STEP_OPTIONAL, "ALTER TABLE %s ALTER COLUMN %s SET COMPRESSION %s",
                      alteration->table->label, column, quoted);
    }
}

void alteration_match_compression(const Alteration *alteration)
{
    for (size_t i = 0; i < alteration->wanted->n_columns; i++) {
        const Pb__ColumnDefinition *wanted = alteration->wanted->columns[i];
        const Pb__ColumnDefinition *own = alteration_find_column(alteration->own, wanted->name);

        if (own != NULL) {
            alteration_change_compression(alteration, wanted, wanted, own);
        }
    }
}
