#include "target/postgres/types/enum_labels.h"

#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/types/type_update.h"

/* Another source's rows would be renamed too. */
static bool rename_label(Target *target, Migration *migration, const Pb__Need *need, const Pb__Need *own,
                         bool *needs_load, GError **error)
{
    bool is_shared = false;
    const bool sound = type_update_has_other_source(target, &is_shared, error);
    g_autofree char *sql = NULL;

    *needs_load = *needs_load || !definition_rename_label(need, own, &sql) || (sql != NULL && is_shared);
    if (sql != NULL) {
        migration_add(migration, STEP_REQUIRED, "%s", sql);
        migration_needs_owner(migration, "TYPE", own->label);
    }
    return sound;
}

/* A label cannot be used until it is committed, on the source either; and a cut, which commits, follows each amendment.
 */
static bool follow_enum(Target *target, const Alteration *alteration, const Pb__Need *need, const Pb__Need *own,
                        bool *needs_load, GError **error)
{
    TypeUpdate update = TYPE_KEEP;

    /* It may have been renamed within another type, which holds it under its earlier name. */
    if (own == NULL && !definition_has_type(alteration->wanted, need->label)) {
        g_autoptr(Pb__TableDefinition) held =
            definition_read_needs(pg_database(target), alteration->table->label, error);

        *needs_load = *needs_load || (held != NULL && held->n_needs > 0);
        return held != NULL;
    }
    if (own == NULL && !definition_has_type(alteration->former, need->label)) {
        g_autofree char *sql = definition_need_sql(need);

        migration_add(alteration->migration, STEP_REQUIRED, "%s", sql);
        migration_needs_schema(alteration->migration, need->schema);
        return created_object_add(target, "type", need->schema, need->name, error);
    }
    if (own == NULL || own->kind != need->kind) {
        *needs_load = *needs_load || alteration->table->change->renames_labels ||
                      (own != NULL && !definition_has_type(alteration->former, need->label));
        return true;
    }
    if (alteration->table->change->renames_labels) {
        return rename_label(target, alteration->migration, need, own, needs_load, error);
    }
    if (!type_update_choose(target, need, own, alteration->former, &update, error)) {
        return false;
    }
    *needs_load = *needs_load || update != TYPE_KEEP;
    g_autoptr(GPtrArray) labels = definition_label_statements(need, own);
    for (guint i = 0; i < labels->len; i++) {
        migration_add(alteration->migration, STEP_REQUIRED, "%s", (const char *)labels->pdata[i]);
        migration_needs_owner(alteration->migration, "TYPE", own->label);
    }
    return true;
}

bool enum_labels_follow(Target *target, const Alteration *alteration, bool *needs_load, GError **error)
{
    const Pb__TableDefinition *wanted = alteration->wanted;
    g_autoptr(Pb__TableDefinition) namesakes = wanted->n_needs > 0
                                                   ? definition_read_same_names(pg_database(target), wanted, error)
                                                   : MESSAGE_NEW(table_definition);
    bool sound = namesakes != NULL;

    for (size_t i = 0; sound && i < wanted->n_needs; i++) {
        const Pb__Need *need = wanted->needs[i];

        sound = need->kind != PB__NEED__KIND__ENUM || need->extension[0] != '\0' ||
                follow_enum(target, alteration, need, definition_find_same_name(namesakes, need), needs_load, error);
    }
    return sound;
}
