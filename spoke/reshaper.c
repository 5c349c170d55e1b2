#include "spoke/reshaper.h"

#include "postgres/definition.h"
#include "postgres/definition_adapt.h"
#include "postgres/definition_fit.h"
#include "postgres/definition_sql.h"
#include "postgres/needs.h"
#include "proto/message.h"
#include "spoke/alteration.h"
#include "spoke/counters.h"
#include "spoke/creator.h"
#include "spoke/provider.h"

static bool remember(Ledger *ledger, const Pb__Table *table, const Pb__TableDefinition *definition, GError **error)
{
    Pb__TableDefinition kept = *definition;

    kept.oid = table->oid;
    kept.n_needs = kept.n_sequences = 0;
    return ledger_set_definition(ledger, table->label, &kept, error);
}

bool reshaper_adopt(Ledger *ledger, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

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
    return remember(ledger, table, definition, error);
}

static void plan_steps(const Alteration *alteration)
{
    alteration_drop_indexes(alteration);
    alteration_change_columns(alteration);
    alteration_add_indexes(alteration);
}

static Pb__TableDefinition *read_own(Ledger *ledger, const Pb__Table *table, GError **error)
{
    Database *database = pipeline_drain(ledger->pipeline, error);

    return database != NULL ? definition_read_own(database, table, error) : NULL;
}

static bool is_new_type(const Pb__TableDefinition *former, const char *label)
{
    bool is_new = true;

    for (size_t i = 0; i < former->n_columns; i++) {
        const char *type = former->columns[i]->type;

        is_new = is_new && !(g_str_has_prefix(type, label) && strchr("[(", type[strlen(label)]) != NULL);
    }
    return is_new;
}

/* Another source's rows would be renamed too. */
static bool rename_label(Ledger *ledger, Migration *migration, const Pb__Need *need, const Pb__Need *own,
                         bool *needs_load, GError **error)
{
    g_autoptr(PGresult) others =
        ledger_query(ledger, "SELECT FROM trailhub.positions WHERE source <> $1", PARAMETERS(ledger->source), error);
    g_autofree char *sql = NULL;

    *needs_load = *needs_load || !definition_rename_label(need, own, &sql) || (sql != NULL && PQntuples(others) > 0);
    if (sql != NULL) {
        migration_add(migration, STEP_REQUIRED, "%s", sql);
    }
    return others != NULL;
}

/* A label cannot be used until it is committed, on the source either; and a cut, which commits, follows each amendment.
 */
static bool follow_enum(Ledger *ledger, const Alteration *alteration, const Pb__Need *need, const Pb__Need *own,
                        bool *needs_load, GError **error)
{
    if (own == NULL && is_new_type(alteration->former, need->label)) {
        g_autofree char *sql = definition_need_sql(need);

        migration_add(alteration->migration, STEP_REQUIRED, "%s", sql);
        return ledger_note_created(ledger, "type", need->schema, need->name, error);
    }
    if (own == NULL || own->kind != need->kind) {
        *needs_load = *needs_load || alteration->table->renames_labels;
        return true;
    }
    if (alteration->table->renames_labels) {
        return rename_label(ledger, alteration->migration, need, own, needs_load, error);
    }
    g_autoptr(GPtrArray) labels = definition_label_statements(need, own);
    for (guint i = 0; i < labels->len; i++) {
        migration_add(alteration->migration, STEP_REQUIRED, "%s", (const char *)labels->pdata[i]);
    }
    return true;
}

static bool follow_enums(Ledger *ledger, const Alteration *alteration, bool *needs_load, GError **error)
{
    const Pb__TableDefinition *wanted = alteration->wanted;
    g_autoptr(Pb__TableDefinition) namesakes = wanted->n_needs > 0
                                                   ? definition_read_namesakes(ledger->database, wanted, error)
                                                   : MESSAGE_NEW(table_definition);
    bool sound = namesakes != NULL;

    for (size_t i = 0; sound && i < wanted->n_needs; i++) {
        const Pb__Need *need = wanted->needs[i];

        sound = need->kind != PB__NEED__KIND__ENUM || need->extension[0] != '\0' ||
                follow_enum(ledger, alteration, need, definition_find_namesake(namesakes, need), needs_load, error);
    }
    return sound;
}

static bool undo_amendment(Ledger *ledger, GError **error)
{
    return ledger_execute(ledger, "ROLLBACK TO amendment; RELEASE amendment", NULL, error);
}

bool reshaper_amend(Ledger *ledger, const Pb__Table *table, bool *needs_load, GError **error)
{
    g_autoptr(Pb__TableDefinition) wanted = message_copy(table->definition);
    g_autoptr(Pb__TableDefinition) former = NULL;
    g_autoptr(Migration) migration = migration_new(table->label);
    g_autoptr(GError) failure = NULL;

    if (!ledger_read_definition(ledger, table->label, &former, error) || !ledger_begin(ledger, error) ||
        !ledger_execute(ledger, "SAVEPOINT amendment", NULL, error)) {
        return false;
    }
    g_autoptr(Pb__TableDefinition) own = read_own(ledger, table, error);
    const Alteration alteration = {table, former, wanted, own, false, *ledger->halts_on_ddl, migration, ledger->source};
    *needs_load = former == NULL;
    if (own == NULL || (former != NULL && !follow_enums(ledger, &alteration, needs_load, error))) {
        return false;
    }
    if (*needs_load) {
        return undo_amendment(ledger, error);
    }
    plan_steps(&alteration);
    ledger->database->sqlstate[0] = '\0';
    if (migration_run(migration, ledger, &failure)) {
        return reshaper_finish(ledger, table, wanted, error) &&
               ledger_execute(ledger, "RELEASE amendment", NULL, error);
    }
    *needs_load = database_failed_with(ledger->database, UNDEFINED_OBJECT) ||
                  database_failed_with(ledger->database, UNDEFINED_SCHEMA) ||
                  database_failed_with(ledger->database, UNSAFE_NEW_LABEL);
    return *needs_load ? undo_amendment(ledger, error) : error_pass(error, &failure);
}

bool reshaper_furnish(Ledger *ledger, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    g_autoptr(Pb__TableDefinition) made = message_copy(definition);
    g_autoptr(Migration) migration = migration_new(table->label);

    for (size_t i = 0; i < made->n_columns; i++) {
        message_take_text(&made->columns[i]->default_value, NULL);
        message_take_text(&made->columns[i]->identity, NULL);
        made->columns[i]->is_own = true;
    }
    Pb__TableDefinition bare = *made;
    bare.n_indexes = 0;
    plan_steps(&(Alteration){table, &bare, definition, &bare, true, false, migration, ledger->source});
    return migration_run(migration, ledger, error);
}

/* Whether a column has a type, or an index a definition, that the target may lack something for. */
static bool brings_needs(const Pb__TableDefinition *former, const Pb__TableDefinition *wanted)
{
    bool brings = false;

    for (size_t i = 0; wanted->n_needs > 0 && i < wanted->n_columns; i++) {
        brings = brings || is_new_type(former, wanted->columns[i]->type);
    }
    return brings || (wanted->n_needs > 0 && wanted->n_indexes > former->n_indexes);
}

bool reshaper_renew(Ledger *ledger, Stock *stock, const Pb__Table *table, Pb__TableDefinition *definition,
                    GError **error)
{
    g_autoptr(Pb__TableDefinition) former = NULL;
    g_autoptr(Migration) migration = migration_new(table->label);
    const bool halts = *ledger->halts_on_ddl;

    if (!ledger_read_definition(ledger, table->label, &former, error) ||
        !(former != NULL && !halts && brings_needs(former, definition) ? provider_supply : provider_check)(
            stock, ledger, table, definition, error)) {
        return false;
    }
    g_autoptr(PGresult) kind = ledger_query(ledger, "SELECT relkind = 'p' FROM pg_class WHERE oid = $1::regclass",
                                            PARAMETERS(table->label), error);
    g_autoptr(Pb__TableDefinition) own = kind != NULL && former != NULL ? read_own(ledger, table, error) : NULL;
    if (kind == NULL || (former != NULL && own == NULL)) {
        return false;
    }
    /* Not TRUNCATE, which would show readers an empty table. */
    migration_add(migration, STEP_SILENT, "DELETE FROM %s%s", result_bool(kind, 0, 0) ? "" : "ONLY ", table->label);
    if (former != NULL) {
        plan_steps(&(Alteration){table, former, definition, own, true, halts, migration, ledger->source});
    }
    return migration_run(migration, ledger, error);
}

bool reshaper_finish(Ledger *ledger, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    return creator_make_indexes(ledger, table, definition, error) && remember(ledger, table, definition, error) &&
           counters_advance(ledger, definition->sequences, definition->n_sequences, error);
}
