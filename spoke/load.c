#include "spoke/load.h"

#include "base/log.h"
#include "plan/generated_columns.h"
#include "postgres/client/quote.h"
#include "proto/record.h"
#include "target/postgres/alter_table.h"
#include "target/postgres/ddl/create_table.h"
#include "target/postgres/ddl/ddl_script.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/ddl/generated_digests.h"
#include "target/postgres/ddl/object_name_columns.h"
#include "target/postgres/ddl/rename_table.h"
#include "target/postgres/state/restore_guard.h"
#include "target/postgres/table_access.sql.h"
#include "target/postgres/types/type_sync.h"
#include "target/postgres/types/type_update.h"
#include "target/postgres/write/bulk_insert.h"

#include <inttypes.h>

/* A transaction holds a lock for each table and index, and a server has room for some thousands in all. */
enum {
    TABLES_PER_TRANSACTION = 100
};

typedef struct {
    TableStates *states;
    const Pb__Table *table; /* that is being filled, or NULL */
    uint32_t index;
    bool is_postponed;      /* the rows of that index are left for the next load */
    GPtrArray *conversions; /* as from object_names_to_text(); NULL unless the target lacks objects */
    Pb__TableDefinition *definition;
    Pb__Table *whole; /* with its appended columns */
    GenerationDigests *digests;
    Stock *stock;
    BulkInsert insert_job;
    unsigned tables;
    Change change;
} Loader;

static void forget_table(Loader *loader)
{
    g_clear_pointer(&loader->digests, generation_digests_free);
    g_clear_pointer(&loader->whole, message_free);
    g_clear_pointer(&loader->definition, message_free);
    loader->table = NULL;
}

static bool finish_table(Loader *loader, GError **error)
{
    TableStates *states = loader->states;
    Target *target = states->target;

    if (loader->table == NULL) {
        return true;
    }
    if (!bulk_insert_end(&loader->insert_job, error) || !generation_digests_check(loader->digests, target, error) ||
        !reshaper_finish(target, loader->table, loader->definition, error)) {
        return false;
    }
    /* It may have been described without its key. */
    g_clear_pointer(&states->entries[loader->index].relation, relation_free);
    forget_table(loader);
    return ++loader->tables % TABLES_PER_TRANSACTION != 0 || target_commit_in_place(target, error);
}

static bool create_table(const Loader *loader, GError **error)
{
    Target *target = loader->states->target;

    return creator_check_allowed(target, loader->table, loader->definition, error) &&
           provider_supply(loader->stock, target, loader->table, loader->definition, NULL, error) &&
           creator_make_table(target, loader->table, loader->definition, error) &&
           reshaper_furnish(target, loader->table, loader->definition, error);
}

static bool reuse_table(const Loader *loader, GError **error)
{
    Target *target = loader->states->target;
    bool is_stand_in = false;

    if (loader->states->entries[loader->index].state == TABLE_UNKNOWN &&
        !creator_is_stand_in(target, loader->table, &is_stand_in, error)) {
        return false;
    }
    return reshaper_renew(target, loader->stock, loader->table, loader->definition, error) &&
           (!is_stand_in || (provider_supply(loader->stock, target, loader->table, loader->definition, NULL, error) &&
                             creator_adopt_stand_in(target, loader->table, error) &&
                             reshaper_furnish(target, loader->table, loader->definition, error))) &&
           pipeline_drain(target->pipeline, error) != NULL &&
           generation_check(target->database, loader->table, loader->definition, error);
}

static PGresult *read_access(Target *target, const char *label, GError **error)
{
    g_autoptr(Pb__TableDefinition) former = NULL;
    g_autoptr(GString) copied = array_new();

    if (!stored_definition_read(target, label, &former, error)) {
        return NULL;
    }
    for (size_t i = 0; former != NULL && former->row_security != NULL && i < former->row_security->n_policies; i++) {
        if (former->row_security->policies[i]->is_own) {
            array_add(copied, former->row_security->policies[i]->name);
        }
    }
    return pg_query(target, TABLE_ACCESS_SQL, PARAMETERS(label, copied->str), error);
}

/* Drops the table, if a spoke has created it, and creates it again with the site's rights on it. */
static bool rebuild_table(const Loader *loader, bool *is_rebuilt, GError **error)
{
    Target *target = loader->states->target;
    const char *label = loader->table->label;
    g_autoptr(Migration) migration = migration_new(label);
    g_autoptr(PGresult) access = read_access(target, label, error);

    for (int row = 0; row < PQntuples(access); row++) {
        migration_add(migration, result_bool(access, row, 1) ? STEP_REQUIRED : STEP_OPTIONAL, "%s",
                      PQgetvalue(access, row, 0));
    }
    return access != NULL &&
           renamer_drop(target, label, g_hash_table_lookup(loader->states->stored, label), is_rebuilt, error) &&
           (!*is_rebuilt || (create_table(loader, error) && migration_run(migration, target, error)));
}

/* Dropped columns count towards PostgreSQL's limit, and the source may have made its table again to be rid of them. */
static bool reuse_or_rebuild_table(const Loader *loader, GError **error)
{
    Target *target = loader->states->target;
    g_autoptr(GError) failure = NULL;
    bool is_rebuilt = false;

    if (reuse_table(loader, &failure)) {
        return true;
    }
    if (database_failed_with(target->database, TOO_MANY_COLUMNS) && !*target->halts_on_ddl &&
        !rebuild_table(loader, &is_rebuilt, error)) {
        return false;
    }
    return is_rebuilt || error_pass(error, &failure);
}

/* A table that belongs to an extension must come from that, or would be in its way. Only a server that lacks the
 * extension altogether gets an ordinary table. */
static bool find_table(const Loader *loader, const PgRelation **relation, GError **error)
{
    TableStates *states = loader->states;
    Pb__TableDefinition *definition = loader->definition;

    if (!table_states_find_target(states, loader->index, relation, error)) {
        return false;
    }
    if (*relation != NULL || definition->extension[0] == '\0' || *states->target->halts_on_ddl) {
        return true;
    }
    g_autoptr(PGresult) available = pg_query(states->target, "SELECT FROM pg_available_extensions WHERE name = $1",
                                             PARAMETERS(definition->extension), error);
    for (size_t i = 0; PQntuples(available) == 0 && i < definition->n_needs; i++) {
        definition->needs[i]->holds_values &= strcmp(definition->needs[i]->name, definition->extension) != 0;
    }
    return available != NULL &&
           provider_supply(loader->stock, states->target, loader->table, definition, NULL, error) &&
           table_states_find_target(states, loader->index, relation, error);
}

/* One that the ledger has may fit only once it has been altered, so that is not described. */
static bool ready_table(const Loader *loader, InsertMode *mode, GError **error)
{
    TableStates *states = loader->states;
    Target *target = states->target;
    const TableState state = states->entries[loader->index].state;
    const PgRelation *relation = NULL;

    if (state != TABLE_UNKNOWN) {
        g_clear_pointer(&states->entries[loader->index].relation, relation_free);
    } else if (!find_table(loader, &relation, error)) {
        return false;
    }
    *mode = state != TABLE_UNKNOWN || relation != NULL ? INTO_ANY_TABLE : INTO_NEW_TABLE;
    if (relation == NULL && !generation_prefer_sent(target, loader->table, loader->definition, error)) {
        return false;
    }
    const bool is_ready =
        *mode == INTO_NEW_TABLE
            ? create_table(loader, error) && restores_guard_table(target, loader->table, state, error)
            : table_states_check_owner(states, loader->index, error) &&
                  restores_guard_table(target, loader->table, state, error) &&
                  (relation == NULL || table_states_check_replaceable(states, loader->index, relation, error)) &&
                  reuse_or_rebuild_table(loader, error);
    return is_ready && (loader->conversions == NULL ||
                        object_names_to_text(target, loader->table, loader->definition, loader->conversions, error));
}

static bool holds_rows_of(const Pb__TableDefinition *definition, const Pb__Table *table)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        if (definition->needs[i]->kind == PB__NEED__KIND__ROW_TYPE && definition->needs[i]->holds_values &&
            strcmp(definition->needs[i]->label, table->label) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether a new table might itself be left for later, for the sake of one in that state. */
static bool may_wait_for(const Pb__Table *table, TableState state)
{
    bool holds_rows = false;

    for (size_t i = 0; i < table->n_columns; i++) {
        holds_rows = holds_rows || table->columns[i]->layout[0] != '\0';
    }
    return object_names_may_need_load(table) && (state == TABLE_UNKNOWN || holds_rows);
}

/* Whether another table has to be loaded first: one whose row type may change by that, or one that a value may name. */
static bool comes_too_early(const Loader *loader)
{
    const TableStates *states = loader->states;
    const bool names_tables = object_names_may_need_load(loader->table);

    for (uint32_t i = 0; (names_tables || loader->definition->n_needs > 0) && i < states->cut->plan->n_tables; i++) {
        const Pb__Table *other = table_states_table(states, i);
        const TableState state = states->entries[i].state;

        if (i != loader->index && other->problem[0] == '\0' &&
            (state == TABLE_NEEDS_LOAD ? holds_rows_of(loader->definition, other)
                                       : state == TABLE_UNKNOWN && names_tables &&
                                             !may_wait_for(other, states->entries[loader->index].state))) {
            return true;
        }
    }
    return false;
}

static bool start_rows(Loader *loader, const PgRelation *relation, InsertMode mode, GError **error)
{
    Target *target = loader->states->target;

    loader->whole = table_with_appended(loader->table);
    loader->digests = generation_digests_new(target, loader->whole, loader->definition, error);
    return loader->digests != NULL && bulk_insert_start(&loader->insert_job, target, relation, mode, error);
}

static bool take_row(Loader *loader, const Record *record, GError **error)
{
    const Value *row = loader->change.new_row;

    if (!record_read_change(record, loader->whole, &loader->change, error)) {
        return false;
    }
    generation_digests_add(loader->digests, row);
    return object_names_check_row(loader->states->target, loader->insert_job.relation, row, error) &&
           relation_check_row(loader->insert_job.relation, row, error) &&
           bulk_insert_add(&loader->insert_job, row, error);
}

static bool start_table(Loader *loader, const Record *record, GError **error)
{
    TableStates *states = loader->states;
    const PgRelation *relation = NULL;
    InsertMode mode = INTO_ANY_TABLE;

    loader->index = record->table;
    loader->table = record_table(record, states->cut->plan, error);
    loader->definition =
        loader->table != NULL ? record_read_message(record, &pb__table_definition__descriptor, error) : NULL;
    loader->is_postponed = loader->definition != NULL && comes_too_early(loader);
    if (loader->is_postponed) {
        log_info(states->target->who, "leaves %s for the next load: it needs other tables first", loader->table->label);
        forget_table(loader);
        return true;
    }
    return loader->definition != NULL && pg_begin(states->target, error) && ready_table(loader, &mode, error) &&
           table_states_find_target(states, loader->index, &relation, error) &&
           (relation != NULL ||
            error_set(error, ERROR_PROBLEM, "it cannot be found under the name that it was created with")) &&
           table_states_set_state(states, loader->index, TABLE_LIVE, error) &&
           table_states_settle(states, loader->index, error) && start_rows(loader, relation, mode, error);
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Loader *loader = context;

    if (record->kind == RECORD_INSERT && loader->is_postponed && record->table == loader->index) {
        return true;
    }
    if (record->kind == RECORD_INSERT && loader->table != NULL && record->table == loader->index) {
        return take_row(loader, record, error);
    }
    if (record->kind == RECORD_DEFINITION) {
        return finish_table(loader, error) && start_table(loader, record, error);
    }
    return snapshot_receiver_unexpected(record, error);
}

static bool conclude(Loader *loader, const SnapshotReceiver *receiver, GError **error)
{
    const Pb__SnapshotEnd__Outcome outcome = snapshot_receiver_outcome(receiver);

    if (outcome == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        loader->table = NULL;
        return error_from_peer(error, ERROR_PROBLEM, receiver->end->cause);
    }
    if (outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        return finish_table(loader, error) &&
               (loader->conversions == NULL ||
                object_names_from_text(loader->states->target, loader->conversions, error)) &&
               type_update_drop_unused(loader->states->target, error);
    }
    return (loader->table == NULL || bulk_insert_end(&loader->insert_job, error)) &&
           pg_rollback(loader->states->target, error);
}

static void explain_failure(const Loader *loader, bool *lacks_objects, GError **error)
{
    error_prefix(error, "load%s%s failed: ", loader->table != NULL ? " of " : "",
                 loader->table != NULL ? loader->table->label : "");
    if (loader->table != NULL && object_names_were_unknown(loader->states->target, loader->table)) {
        if (*lacks_objects) {
            object_names_hint(loader->table, error);
        } else {
            (*error)->code = ERROR_RETRY;
        }
        *lacks_objects = true;
    } else if (error_is(*error, ERROR_CONFLICT)) {
        error_hint(error,
                   "mend the constraint or index on the target, or the row on the source; the load is tried again");
    }
}

bool loader_run(const SnapshotStop *stop, bool *lacks_objects, GError **error)
{
    TableStates *states = stop->states;
    g_autofree Loader *loader = g_new0(Loader, 1);
    g_auto(SnapshotReceiver) receiver = {.visit = take_record, .context = loader};

    loader->states = states;
    loader->conversions = *lacks_objects ? g_ptr_array_new_with_free_func(g_free) : NULL;
    loader->stock = stock_new(states->target);
    const bool sound =
        snapshot_receiver_take(&receiver, stop, states->cut->snapshot, error) && conclude(loader, &receiver, error);
    if (!sound) {
        explain_failure(loader, lacks_objects, error);
    } else if (snapshot_receiver_outcome(&receiver) == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        log_info(states->target->who, "loaded %" PRIu64 " row%s into %u table%s", receiver.rows,
                 receiver.rows == 1 ? "" : "s", loader->tables, loader->tables == 1 ? "" : "s");
    }

    bulk_insert_clear(&loader->insert_job);
    stock_free(loader->stock);
    g_clear_pointer(&loader->conversions, g_ptr_array_unref);
    forget_table(loader);

    return sound;
}
