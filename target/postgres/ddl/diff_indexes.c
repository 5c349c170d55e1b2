#include "postgres/client/quote.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"
#include "target/postgres/ddl/schema_diff.h"

/* Whether a spoke has built it, and it cannot outlast a change to one of its columns. */
static bool needs_rebuild(const Alteration *alteration, const Pb__IndexDefinition *former,
                          const Pb__IndexDefinition *wanted)
{
    const bool has_constant = strstr(former->definition, "::") != NULL;

    for (size_t i = 0; former->own_name[0] != '\0' && i < wanted->n_columns; i++) {
        if (alteration_regenerates(alteration, wanted->columns[i]) ||
            (has_constant && alteration_leaves_users_type(alteration, wanted->columns[i]))) {
            return true;
        }
    }
    return false;
}

/* An index keeps its OID when it or a column is renamed, and its name and definition when it is rebuilt. */
static const Pb__IndexDefinition *find_same(const Alteration *alteration, const Pb__TableDefinition *definition,
                                            const Pb__IndexDefinition *index)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        const Pb__IndexDefinition *other = definition->indexes[i];
        const bool is_unknown = other->name[0] == '\0' || index->name[0] == '\0';
        if ((alteration->former->oid == alteration->table->oid && other->oid == index->oid &&
             (is_unknown || other->is_constraint == index->is_constraint)) ||
            (strcmp(other->name, index->name) == 0 && strcmp(other->definition, index->definition) == 0)) {
            const bool is_wanted = definition == alteration->wanted;

            return needs_rebuild(alteration, is_wanted ? index : other, is_wanted ? other : index) ? NULL : other;
        }
    }
    return NULL;
}

static const Pb__IndexDefinition *find_named(const Pb__TableDefinition *definition, const char *name)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        if (strcmp(definition->indexes[i]->name, name) == 0) {
            return definition->indexes[i];
        }
    }
    return NULL;
}

/* The target's index that a spoke, or by hand the operator, has built for one which the source no longer has; or NULL.
 */
static const Pb__IndexDefinition *find_obsolete(const Alteration *alteration, const Pb__IndexDefinition *former)
{
    const char *name = former->own_name[0] == '\0' && alteration->halts ? former->name : former->own_name;
    const Pb__IndexDefinition *own =
        find_same(alteration, alteration->wanted, former) == NULL ? find_named(alteration->own, name) : NULL;
    const Pb__IndexDefinition *successor = own != NULL ? find_named(alteration->wanted, own->name) : NULL;

    return successor != NULL && strcmp(successor->definition, own->definition) == 0 && alteration->halts ? NULL : own;
}

void alteration_drop_indexes(const Alteration *alteration)
{
    for (size_t i = 0; i < alteration->former->n_indexes; i++) {
        const Pb__IndexDefinition *own = find_obsolete(alteration, alteration->former->indexes[i]);
        if (own == NULL) {
            continue;
        }
        g_autofree char *name =
            own->is_constraint ? quoted_identifier(own->name) : quoted_table(alteration->table->schema, own->name);
        if (own->is_constraint) {
            migration_add(alteration->migration, STEP_REQUIRED, "ALTER TABLE %s DROP CONSTRAINT %s",
                          alteration->table->label, name);
        } else {
            migration_add(alteration->migration, STEP_REQUIRED, "DROP INDEX %s", name);
        }
    }
}

static bool is_there(const Alteration *alteration, const Pb__IndexDefinition *index)
{
    for (size_t i = 0; i < alteration->own->n_indexes; i++) {
        const Pb__IndexDefinition *own = alteration->own->indexes[i];
        bool is_ours = false;
        for (size_t k = 0; k < alteration->former->n_indexes; k++) {
            is_ours = is_ours || strcmp(alteration->former->indexes[k]->own_name, own->name) == 0;
        }
        if ((alteration->halts && strcmp(own->name, index->name) == 0) ||
            (!is_ours && own->is_unique == index->is_unique && strcmp(own->definition, index->definition) == 0)) {
            return true;
        }
    }
    return false;
}

void alteration_add_indexes(const Alteration *alteration)
{
    for (size_t i = 0; i < alteration->wanted->n_indexes; i++) {
        Pb__IndexDefinition *index = alteration->wanted->indexes[i];
        const Pb__IndexDefinition *former = find_same(alteration, alteration->former, index);

        message_take_text(&index->own_name, g_strdup(former != NULL ? former->own_name : NULL));
        index->is_due = former == NULL && !is_there(alteration, index);
        if (index->is_due) {
            g_autofree char *sql = definition_index_sql(alteration->table, index, false);
            migration_add(alteration->migration, STEP_SHOWN, "%s", sql);
        }
    }
}
