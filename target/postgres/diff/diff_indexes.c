#include "postgres/client/quote.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"
#include "target/postgres/diff/schema_diff.h"

/* Whether a spoke built the index, and a change to one of its columns destroys it. */
static bool needs_rebuild(const SchemaDiff *diff, const Pb__IndexDefinition *previous,
                          const Pb__IndexDefinition *wanted)
{
    const bool has_constant = strstr(previous->definition, "::") != NULL;

    for (size_t i = 0; previous->own_name[0] != '\0' && i < wanted->n_columns; i++) {
        if (schema_diff_regenerates(diff, wanted->columns[i]) ||
            (has_constant && schema_diff_leaves_user_type(diff, wanted->columns[i]))) {
            return true;
        }
    }
    return false;
}

/* An index keeps its OID when it or a column is renamed. It keeps its name and definition when it is rebuilt. */
static const Pb__IndexDefinition *find_same(const SchemaDiff *diff, const Pb__TableDefinition *definition,
                                            const Pb__IndexDefinition *index)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        const Pb__IndexDefinition *other = definition->indexes[i];
        const bool is_unknown = other->name[0] == '\0' || index->name[0] == '\0';
        if ((diff->previous->oid == diff->table->oid && other->oid == index->oid &&
             (is_unknown || other->is_constraint == index->is_constraint)) ||
            (strcmp(other->name, index->name) == 0 && strcmp(other->definition, index->definition) == 0)) {
            const bool is_wanted = definition == diff->wanted;

            return needs_rebuild(diff, is_wanted ? index : other, is_wanted ? other : index) ? NULL : other;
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

/* If the source has dropped `previous`, returns the target's index that was built for it. Otherwise returns NULL. */
static const Pb__IndexDefinition *find_obsolete(const SchemaDiff *diff, const Pb__IndexDefinition *previous)
{
    const char *name = previous->own_name[0] == '\0' && diff->halts ? previous->name : previous->own_name;
    const Pb__IndexDefinition *own =
        find_same(diff, diff->wanted, previous) == NULL ? find_named(diff->own, name) : NULL;
    const Pb__IndexDefinition *successor = own != NULL ? find_named(diff->wanted, own->name) : NULL;

    return successor != NULL && strcmp(successor->definition, own->definition) == 0 && diff->halts ? NULL : own;
}

bool schema_diff_drops_unique_index(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->previous->n_indexes; i++) {
        const Pb__IndexDefinition *own = find_obsolete(diff, diff->previous->indexes[i]);
        if (own != NULL && own->is_unique) {
            return true;
        }
    }
    return false;
}

void schema_diff_drop_indexes(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->previous->n_indexes; i++) {
        const Pb__IndexDefinition *own = find_obsolete(diff, diff->previous->indexes[i]);
        if (own != NULL && own->is_constraint) {
            g_autofree char *name = quoted_identifier(own->name);
            ddl_script_add(diff->script, STEP_REQUIRED, "ALTER TABLE %s DROP CONSTRAINT %s", diff->table->label, name);
        } else if (own != NULL) {
            g_autofree char *name = quoted_table(diff->table->schema, own->name);
            ddl_script_add(diff->script, STEP_REQUIRED, "DROP INDEX %s", name);
        }
    }
}

static bool target_has_index(const SchemaDiff *diff, const Pb__IndexDefinition *index)
{
    for (size_t i = 0; i < diff->own->n_indexes; i++) {
        const Pb__IndexDefinition *own = diff->own->indexes[i];
        bool is_ours = false;
        for (size_t k = 0; k < diff->previous->n_indexes; k++) {
            is_ours = is_ours || strcmp(diff->previous->indexes[k]->own_name, own->name) == 0;
        }
        if ((diff->halts && strcmp(own->name, index->name) == 0) ||
            (!is_ours && own->is_unique == index->is_unique && strcmp(own->definition, index->definition) == 0)) {
            return true;
        }
    }
    return false;
}

void schema_diff_add_indexes(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->wanted->n_indexes; i++) {
        Pb__IndexDefinition *index = diff->wanted->indexes[i];
        const Pb__IndexDefinition *previous = find_same(diff, diff->previous, index);

        message_take_text(&index->own_name, g_strdup(previous != NULL ? previous->own_name : NULL));
        index->is_due = previous == NULL && !target_has_index(diff, index);
        if (index->is_due) {
            g_autofree char *sql = definition_index_sql(diff->table, index, false);
            ddl_script_add(diff->script, STEP_SHOWN, "%s", sql);
        }
    }
}
