#include "target/postgres/alter_table.h"

#include "postgres/compat/type_fit.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/definition_adapt.h"
#include "proto/message.h"
#include "target/postgres/ddl/create_table.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/ddl/object_name_columns.h"
#include "target/postgres/ddl/row_security.h"
#include "target/postgres/ddl/sequences.h"
#include "target/postgres/ddl/site_replica_identity.h"
#include "target/postgres/diff/schema_diff.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/types/enum_labels.h"
#include "target/postgres/types/type_sync.h"
#include "target/postgres/types/type_update.h"

static bool store_definition(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                             GError **error)
{
    Pb__TableDefinition kept = *definition;
    g_autofree Pb__Need **enums = g_new(Pb__Need *, definition->n_needs);

    kept.oid = table->oid;
    kept.n_needs = kept.n_sequences = 0;
    kept.needs = enums;
    for (size_t i = 0; i < definition->n_needs; i++) {
        if (definition->needs[i]->kind == PB__NEED__KIND__ENUM) {
            enums[kept.n_needs++] = definition->needs[i];
        }
    }
    return stored_definition_set(target, table->label, &kept, error);
}

static bool run_steps(Target *target, SchemaDiff diff, GError **error)
{
    g_autoptr(PGresult) method = pg_query(target, "SHOW default_toast_compression", NULL, error);

    if (method == NULL || !row_policies_plan(target, &diff, error)) {
        return false;
    }
    diff.default_compression = PQgetvalue(method, 0, 0);
    schema_diff(&diff);
    pg_database(target)->sqlstate[0] = '\0';
    return ddl_script_run(diff.script, target, error);
}

static Pb__TableDefinition *read_own(Target *target, const Pb__Table *table, GError **error)
{
    Database *database = pg_wait(target, error);

    return database != NULL ? definition_read_own(database, table, error) : NULL;
}

/* Sets `*needs_load`, or fails, if the definition cannot be applied. */
static bool apply_whole(Target *target, const Pb__Table *table, const Pb__TableDefinition *previous, bool *needs_load,
                        GError **error)
{
    g_autoptr(Pb__TableDefinition) wanted = message_copy(table->change->definition);
    g_autoptr(Pb__TableDefinition) own = read_own(target, table, error);
    g_autoptr(DdlScript) script = ddl_script_new(table->label);
    const SchemaDiff diff = {table,  previous,       wanted, own, false, target->options->halts_on_ddl,
                             script, target->source, NULL};

    return own != NULL && type_update_find_stale(target, table, previous, needs_load, error) &&
           enum_labels_update(target, &diff, needs_load, error) &&
           (*needs_load || (run_steps(target, diff, error) && alter_table_after_load(target, table, wanted, error)));
}

/* Returns the previous definition without the indexes that `partial` drops, and with only the enums of `partial`. */
static Pb__TableDefinition *merge_partial(const Pb__TableDefinition *previous, const Pb__TableDefinition *partial)
{
    g_autofree Pb__IndexDefinition **indexes = g_new(Pb__IndexDefinition *, previous->n_indexes);
    Pb__TableDefinition wanted = *previous;

    wanted.needs = partial->needs;
    wanted.n_needs = partial->n_needs;
    wanted.indexes = indexes;
    wanted.n_indexes = 0;
    for (size_t i = 0; i < previous->n_indexes; i++) {
        bool is_dropped = false;

        for (size_t k = 0; k < partial->n_dropped_indexes; k++) {
            is_dropped = is_dropped || partial->dropped_indexes[k] == previous->indexes[i]->oid;
        }
        if (!is_dropped) {
            indexes[wanted.n_indexes++] = previous->indexes[i];
        }
    }
    return message_copy(&wanted);
}

/* A partial definition only changes enums and drops indexes. */
static bool apply_partial(Target *target, const Pb__Table *table, const Pb__TableDefinition *previous, bool *needs_load,
                          GError **error)
{
    g_autoptr(Pb__TableDefinition) wanted = merge_partial(previous, table->change->definition);
    const bool drops = wanted->n_indexes < previous->n_indexes;
    g_autoptr(Pb__TableDefinition) own = drops ? read_own(target, table, error) : MESSAGE_NEW(table_definition);
    g_autoptr(DdlScript) script = ddl_script_new(table->label);
    const SchemaDiff diff = {table,  previous,       wanted, own, false, target->options->halts_on_ddl,
                             script, target->source, NULL};

    if (own == NULL || !enum_labels_update(target, &diff, needs_load, error)) {
        return false;
    }
    if (drops) {
        schema_diff_drop_indexes(&diff);
    }
    for (size_t i = 0; i < previous->n_needs; i++) {
        if (definition_find_same_name(wanted, previous->needs[i]) == NULL) {
            MESSAGE_APPEND(wanted, needs, (Pb__Need *)message_copy(previous->needs[i]));
        }
    }
    return *needs_load ||
           (ddl_script_run(script, target, error) && (drops ? alter_table_after_load(target, table, wanted, error)
                                                            : store_definition(target, table, wanted, error)));
}

static bool apply_definition(Target *target, const Pb__Table *table, bool *needs_load, GError **error)
{
    const Pb__TableDefinition *change = table->change->definition;
    g_autoptr(Pb__TableDefinition) previous = NULL;
    g_autoptr(GError) failure = NULL;

    if (change->is_partial && change->n_needs == 0 && change->n_dropped_indexes == 0) {
        return true;
    }
    if (!stored_definition_read(target, table->label, &previous, error) || !pg_begin(target, error) ||
        !pg_execute(target, "SAVEPOINT alter_live", NULL, error)) {
        return false;
    }
    *needs_load = previous == NULL;
    pg_database(target)->sqlstate[0] = '\0';
    if (!*needs_load &&
        !(change->is_partial ? apply_partial : apply_whole)(target, table, previous, needs_load, &failure)) {
        const Database *database = pg_database(target);

        *needs_load =
            database_failed_with(database, UNDEFINED_OBJECT) || database_failed_with(database, UNDEFINED_SCHEMA) ||
            database_failed_with(database, UNSAFE_NEW_LABEL) || database_failed_with(database, TOO_MANY_COLUMNS) ||
            (object_names_may_be_unknown(target) && table_names_objects(table));
        if (!*needs_load) {
            return error_pass(error, &failure);
        }
    }
    return pg_execute(target, *needs_load ? "ROLLBACK TO alter_live; RELEASE alter_live" : "RELEASE alter_live", NULL,
                      error);
}

bool alter_table_live(Target *target, const Pb__Table *table, bool *needs_load, GError **error)
{
    uint32_t last_before = 0;
    uint32_t last_after = 0;

    if (!pg_check_owner(target, table, error) || !generated_find_last_dependent(target, table, &last_before, error) ||
        !apply_definition(target, table, needs_load, error) ||
        !generated_find_last_dependent(target, table, &last_after, error)) {
        return false;
    }
    /* A virtual column is added without a rewrite, but only a load compares the functions that it calls. */
    *needs_load |= last_after > last_before;
    return true;
}

bool alter_table_after_create(Target *target, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    g_autoptr(Pb__TableDefinition) made = message_copy(definition);
    g_autoptr(DdlScript) script = ddl_script_new(table->label);

    for (size_t i = 0; i < made->n_columns; i++) {
        message_take_text(&made->columns[i]->default_value, NULL);
        message_take_text(&made->columns[i]->identity, NULL);
        message_take_text(&made->columns[i]->compression, NULL);
        made->columns[i]->is_own = true;
    }
    Pb__TableDefinition bare = *made;
    bare.n_indexes = 0;
    bare.row_security = NULL;
    return run_steps(target, (SchemaDiff){table, &bare, definition, &bare, true, false, script, target->source, NULL},
                     error);
}

/* Whether a new column type or a new index may need an object that the target lacks. */
static bool may_need_objects(const Pb__TableDefinition *previous, const Pb__TableDefinition *wanted)
{
    bool may_need = false;

    for (size_t i = 0; wanted->n_needs > 0 && i < wanted->n_columns; i++) {
        may_need = may_need || !definition_has_type(previous, wanted->columns[i]->type);
    }
    /* The source may have replaced a type by another of the same name. */
    for (size_t i = 0; wanted->n_needs > 0 && i < previous->n_columns; i++) {
        may_need = may_need || (previous->columns[i]->is_own && type_is_user_defined(previous->columns[i]->type));
    }
    return may_need || (wanted->n_needs > 0 && wanted->n_indexes > previous->n_indexes);
}

/* Not TRUNCATE, which would show readers an empty table. */
static bool add_delete(DdlScript *script, Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(PGresult) kind = pg_query(target, "SELECT relkind = 'p' FROM pg_class WHERE oid = $1::regclass",
                                        PARAMETERS(table->label), error);

    if (kind != NULL) {
        ddl_script_add(script, STEP_SILENT, "DELETE FROM %s%s", result_bool(kind, 0, 0) ? "" : "ONLY ", table->label);
    }
    return kind != NULL;
}

bool alter_table_empty(Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(table->label);

    return add_delete(script, target, table, error) && ddl_script_run(script, target, error);
}

/* A unique index may be the replica identity of a table that the site publishes. Once it is dropped, PostgreSQL would
 * let the old rows be neither repaired nor deleted. */
static bool can_keep_rows(Target *target, const SchemaDiff *diff, bool *can_keep, GError **error)
{
    bool may_lose_identity = false;
    const bool keeps_columns = schema_diff_keeps_columns(diff);
    const bool ok = !keeps_columns || !schema_diff_drops_unique_index(diff) ||
                    site_has_publications(target, &may_lose_identity, error);

    *can_keep = keeps_columns && !may_lose_identity;
    return ok;
}

static bool empty_and_alter(Target *target, const LoadRequest *request, const Pb__TableDefinition *previous,
                            bool *has_old_rows, GError **error)
{
    const Pb__Table *table = request->table;
    g_autoptr(DdlScript) script = ddl_script_new(table->label);
    g_autoptr(Pb__TableDefinition) own = read_own(target, table, error);
    const SchemaDiff diff = {
        table, previous, request->definition, own, true, target->options->halts_on_ddl, script, target->source, NULL};

    *has_old_rows = false;
    return own != NULL && (!request->may_keep_rows || can_keep_rows(target, &diff, has_old_rows, error)) &&
           (*has_old_rows || add_delete(script, target, table, error)) && run_steps(target, diff, error);
}

bool alter_table_before_load(TypeCache *cache, const LoadRequest *request, bool *has_old_rows, GError **error)
{
    Target *target = cache->target;
    const Pb__Table *table = request->table;
    Pb__TableDefinition *definition = request->definition;
    g_autoptr(Pb__TableDefinition) previous = NULL;
    const bool halts = target->options->halts_on_ddl;

    if (!stored_definition_read(target, table->label, &previous, error)) {
        return false;
    }
    const bool creates_types = previous != NULL && !halts && may_need_objects(previous, definition);
    if (!type_sync(cache, creates_types ? TYPES_CREATE_MISSING : TYPES_COMPARE_USED, table, definition, previous,
                   error) ||
        !site_replica_identity_add(target, &table, 1, IDENTITY_REQUIRED, error) ||
        !pg_execute(target, "SAVEPOINT before_load", NULL, error)) {
        return false;
    }
    if (empty_and_alter(target, request, previous, has_old_rows, error)) {
        return pg_execute(target, "RELEASE before_load", NULL, error);
    }
    if (database_failed_with(pg_database(target), TOO_MANY_COLUMNS) &&
        !pg_execute(target, "ROLLBACK TO before_load; RELEASE before_load", NULL, NULL)) {
        (*error)->code = ERROR_RETRY;
    }
    return false;
}

bool alter_table_after_load(Target *target, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    return create_table_indexes(target, table, definition, error) &&
           row_policies_create(target, table, definition, error) &&
           store_definition(target, table, definition, error) &&
           site_replica_identity_add(target, &table, 1, IDENTITY_IF_POSSIBLE, error) &&
           sequences_advance(target, definition->sequences, definition->n_sequences, SEQUENCES_OF_TABLE, NULL, error);
}
