#include "target/postgres/types/enum_labels.h"

#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/types/type_update.h"

/* A type that another source may share needs a load instead, because that source's rows would change too. */
static bool rename_label(Target *target, DdlScript *script, const Pb__Need *need, const Pb__Need *own, bool *needs_load,
                         GError **error)
{
    bool is_shared = false;
    const bool ok = type_update_has_other_source(target, &is_shared, error);
    g_autofree char *sql = NULL;

    *needs_load = *needs_load || !enum_rename_label(need, own, &sql) || (sql != NULL && is_shared);
    if (sql != NULL) {
        ddl_script_add(script, STEP_REQUIRED, "%s", sql);
        ddl_script_needs_owner(script, "TYPE", own->label);
    }
    return ok;
}

/* A new label cannot be used until it is committed, on the source either. Each table change ends with a cut, which
 * commits. */
static bool update_enum(Target *target, const SchemaDiff *diff, const Pb__Need *need, const Pb__Need *own,
                        bool *needs_load, GError **error)
{
    TypeUpdate update = TYPE_KEEP;

    /* The enum is inside another type. The source may have renamed it, and the target may have it under its old
     * name. */
    if (own == NULL && !definition_has_type(diff->wanted, need->label)) {
        g_autoptr(Pb__TableDefinition) held = definition_read_needs(pg_database(target), diff->table->label, error);

        *needs_load = *needs_load || (held != NULL && held->n_needs > 0);
        return held != NULL;
    }
    if (own == NULL && !definition_has_type(diff->previous, need->label)) {
        g_autofree char *sql = definition_need_sql(need);

        ddl_script_add(diff->script, STEP_REQUIRED, "%s", sql);
        ddl_script_needs_schema(diff->script, need->schema);
        return created_object_add(target, "type", need->schema, need->name, error);
    }
    if (own == NULL || own->kind != need->kind) {
        *needs_load = *needs_load || diff->table->change->renames_labels ||
                      (own != NULL && !definition_has_type(diff->previous, need->label));
        return true;
    }
    if (diff->table->change->renames_labels) {
        return rename_label(target, diff->script, need, own, needs_load, error);
    }
    if (!type_update_choose(target, need, own, diff->previous, &update, error)) {
        return false;
    }
    *needs_load = *needs_load || update != TYPE_KEEP;
    g_autoptr(GPtrArray) labels = enum_add_label_statements(need, own);
    for (guint i = 0; i < labels->len; i++) {
        ddl_script_add(diff->script, STEP_REQUIRED, "%s", (const char *)labels->pdata[i]);
        ddl_script_needs_owner(diff->script, "TYPE", own->label);
    }
    return true;
}

bool enum_labels_update(Target *target, const SchemaDiff *diff, bool *needs_load, GError **error)
{
    const Pb__TableDefinition *wanted = diff->wanted;
    g_autoptr(Pb__TableDefinition) same_names =
        wanted->n_needs > 0 ? definition_read_same_names(pg_database(target), wanted, error) : NULL;
    bool ok = wanted->n_needs == 0 || same_names != NULL;

    for (size_t i = 0; ok && i < wanted->n_needs; i++) {
        const Pb__Need *need = wanted->needs[i];

        ok = need->kind != PB__NEED__KIND__ENUM || need->extension[0] != '\0' ||
             update_enum(target, diff, need, definition_find_same_name(same_names, need), needs_load, error);
    }
    return ok;
}
