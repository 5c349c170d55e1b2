#include "spoke/loader.h"

#include "base/log.h"
#include "postgres/quote.h"
#include "proto/appended.h"
#include "proto/record.h"
#include "spoke/creator.h"
#include "spoke/generation.h"
#include "spoke/generation_digests.h"
#include "spoke/inserter.h"
#include "spoke/migration.h"
#include "spoke/object_names.h"
#include "spoke/provider.h"
#include "spoke/renamer.h"
#include "spoke/reshaper.h"
#include "spoke/restores.h"
#include "spoke/table_access.sql.h"
#include "spoke/type_update.h"

#include <inttypes.h>

/* A transaction holds a lock for each table and index, and a server has room for some thousands in all. */
enum {
    TABLES_PER_TRANSACTION = 100
};

typedef struct {
    Roster *roster;
    const Pb__Table *table; /* that is being filled, or NULL */
    uint32_t index;
    bool is_postponed;      /* the rows of that index are left for the next load */
    GPtrArray *conversions; /* as from object_names_to_text(); NULL unless the target lacks objects */
    Pb__TableDefinition *definition;
    Pb__Table *whole; /* with its appended columns */
    GenerationDigests *digests;
    Stock *stock;
    Inserter inserter;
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
    Roster *roster = loader->roster;
    Ledger *ledger = roster->ledger;

    if (loader->table == NULL) {
        return true;
    }
    if (!inserter_end(&loader->inserter, error) || !generation_digests_check(loader->digests, ledger, error) ||
        !reshaper_finish(ledger, loader->table, loader->definition, error)) {
        return false;
    }
    /* It may have been described without its key. */
    g_clear_pointer(&roster->entries[loader->index].target, target_free);
    forget_table(loader);
    return ++loader->tables % TABLES_PER_TRANSACTION != 0 || ledger_commit_in_place(ledger, error);
}

static bool create_table(const Loader *loader, GError **error)
{
    Ledger *ledger = loader->roster->ledger;

    return creator_check_allowed(ledger, loader->table, loader->definition, error) &&
           provider_supply(loader->stock, ledger, loader->table, loader->definition, NULL, error) &&
           creator_make_table(ledger, loader->table, loader->definition, error) &&
           reshaper_furnish(ledger, loader->table, loader->definition, error);
}

static bool reuse_table(const Loader *loader, GError **error)
{
    Ledger *ledger = loader->roster->ledger;
    bool is_stand_in = false;

    if (loader->roster->entries[loader->index].state == TABLE_UNCLAIMED &&
        !creator_is_stand_in(ledger, loader->table, &is_stand_in, error)) {
        return false;
    }
    return reshaper_renew(ledger, loader->stock, loader->table, loader->definition, error) &&
           (!is_stand_in || (provider_supply(loader->stock, ledger, loader->table, loader->definition, NULL, error) &&
                             creator_adopt_stand_in(ledger, loader->table, error) &&
                             reshaper_furnish(ledger, loader->table, loader->definition, error))) &&
           pipeline_drain(ledger->pipeline, error) != NULL &&
           generation_check(ledger->database, loader->table, loader->definition, error);
}

static PGresult *read_access(Ledger *ledger, const char *label, GError **error)
{
    g_autoptr(Pb__TableDefinition) former = NULL;
    g_autoptr(GString) copied = array_new();

    if (!ledger_read_definition(ledger, label, &former, error)) {
        return NULL;
    }
    for (size_t i = 0; former != NULL && former->row_security != NULL && i < former->row_security->n_policies; i++) {
        if (former->row_security->policies[i]->is_own) {
            array_add(copied, former->row_security->policies[i]->name);
        }
    }
    return ledger_query(ledger, TABLE_ACCESS_SQL, PARAMETERS(label, copied->str), error);
}

/* Drops the table, if a spoke has created it, and creates it again with the site's rights on it. */
static bool rebuild_table(const Loader *loader, bool *is_rebuilt, GError **error)
{
    Ledger *ledger = loader->roster->ledger;
    const char *label = loader->table->label;
    g_autoptr(Migration) migration = migration_new(label);
    g_autoptr(PGresult) access = read_access(ledger, label, error);

    for (int row = 0; row < PQntuples(access); row++) {
        migration_add(migration, result_bool(access, row, 1) ? STEP_REQUIRED : STEP_OPTIONAL, "%s",
                      PQgetvalue(access, row, 0));
    }
    return access != NULL &&
           renamer_drop(ledger, label, g_hash_table_lookup(loader->roster->stored, label), is_rebuilt, error) &&
           (!*is_rebuilt || (create_table(loader, error) && migration_run(migration, ledger, error)));
}

/* Dropped columns count towards PostgreSQL's limit, and the source may have made its table again to be rid of them. */
static bool reuse_or_rebuild_table(const Loader *loader, GError **error)
{
    Ledger *ledger = loader->roster->ledger;
    g_autoptr(GError) failure = NULL;
    bool is_rebuilt = false;

    if (reuse_table(loader, &failure)) {
        return true;
    }
    if (database_failed_with(ledger->database, TOO_MANY_COLUMNS) && !*ledger->halts_on_ddl &&
        !rebuild_table(loader, &is_rebuilt, error)) {
        return false;
    }
    return is_rebuilt || error_pass(error, &failure);
}

/* A table that belongs to an extension must come from that, or would be in its way. Only a server that lacks the
 * extension altogether gets an ordinary table. */
static bool find_table(const Loader *loader, const Target **target, GError **error)
{
    Roster *roster = loader->roster;
    Pb__TableDefinition *definition = loader->definition;

    if (!roster_find_target(roster, loader->index, target, error)) {
        return false;
    }
    if (*target != NULL || definition->extension[0] == '\0' || *roster->ledger->halts_on_ddl) {
        return true;
    }
    g_autoptr(PGresult) available = ledger_query(roster->ledger, "SELECT FROM pg_available_extensions WHERE name = $1",
                                                 PARAMETERS(definition->extension), error);
    for (size_t i = 0; PQntuples(available) == 0 && i < definition->n_needs; i++) {
        definition->needs[i]->holds_values &= strcmp(definition->needs[i]->name, definition->extension) != 0;
    }
    return available != NULL &&
           provider_supply(loader->stock, roster->ledger, loader->table, definition, NULL, error) &&
           roster_find_target(roster, loader->index, target, error);
}

/* One that the ledger has may fit only once it has been altered, so that is not described. */
static bool ready_table(const Loader *loader, InsertMode *mode, GError **error)
{
    Roster *roster = loader->roster;
    Ledger *ledger = roster->ledger;
    const TableState state = roster->entries[loader->index].state;
    const Target *target = NULL;

    if (state != TABLE_UNCLAIMED) {
        g_clear_pointer(&roster->entries[loader->index].target, target_free);
    } else if (!find_table(loader, &target, error)) {
        return false;
    }
    *mode = state != TABLE_UNCLAIMED || target != NULL ? INTO_ANY_TABLE : INTO_NEW_TABLE;
    if (target == NULL && !generation_prefer_sent(ledger, loader->table, loader->definition, error)) {
        return false;
    }
    const bool is_ready =
        *mode == INTO_NEW_TABLE
            ? create_table(loader, error) && restores_guard_table(ledger, loader->table, state, error)
            : roster_check_owner(roster, loader->index, error) &&
                  restores_guard_table(ledger, loader->table, state, error) &&
                  (target == NULL || roster_check_replaceable(roster, loader->index, target, error)) &&
                  reuse_or_rebuild_table(loader, error);
    return is_ready && (loader->conversions == NULL ||
                        object_names_to_text(ledger, loader->table, loader->definition, loader->conversions, error));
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
    return object_names_may_need_load(table) && (state == TABLE_UNCLAIMED || holds_rows);
}

/* Whether another table has to be loaded first: one whose row type may change by that, or one that a value may name. */
static bool comes_too_early(const Loader *loader)
{
    const Roster *roster = loader->roster;
    const bool names_tables = object_names_may_need_load(loader->table);

    for (uint32_t i = 0; (names_tables || loader->definition->n_needs > 0) && i < roster->cut->plan->n_tables; i++) {
        const Pb__Table *other = roster_table(roster, i);
        const TableState state = roster->entries[i].state;

        if (i != loader->index && other->problem[0] == '\0' &&
            (state == TABLE_AWAITING ? holds_rows_of(loader->definition, other)
                                     : state == TABLE_UNCLAIMED && names_tables &&
                                           !may_wait_for(other, roster->entries[loader->index].state))) {
            return true;
        }
    }
    return false;
}

static bool start_rows(Loader *loader, const Target *target, InsertMode mode, GError **error)
{
    Ledger *ledger = loader->roster->ledger;

    loader->whole = table_with_appended(loader->table);
    loader->digests = generation_digests_new(ledger, loader->whole, loader->definition, error);
    return loader->digests != NULL && inserter_start(&loader->inserter, ledger, target, mode, error);
}

static bool take_row(Loader *loader, const Record *record, GError **error)
{
    const Value *row = loader->change.new_row;

    if (!record_read_change(record, loader->whole, &loader->change, error)) {
        return false;
    }
    generation_digests_add(loader->digests, row);
    return object_names_check_row(loader->roster->ledger, loader->inserter.target, row, error) &&
           target_check_row(loader->inserter.target, row, error) && inserter_add(&loader->inserter, row, error);
}

static bool start_table(Loader *loader, const Record *record, GError **error)
{
    Roster *roster = loader->roster;
    const Target *target = NULL;
    InsertMode mode = INTO_ANY_TABLE;

    loader->index = record->table;
    loader->table = record_table(record, roster->cut->plan, error);
    loader->definition =
        loader->table != NULL ? record_read_message(record, &pb__table_definition__descriptor, error) : NULL;
    loader->is_postponed = loader->definition != NULL && comes_too_early(loader);
    if (loader->is_postponed) {
        log_info(roster->ledger->who, "leaves %s for the next load: it needs other tables first", loader->table->label);
        forget_table(loader);
        return true;
    }
    return loader->definition != NULL && ledger_begin(roster->ledger, error) && ready_table(loader, &mode, error) &&
           roster_find_target(roster, loader->index, &target, error) &&
           (target != NULL ||
            error_set(error, ERROR_PROBLEM, "it cannot be found under the name that it was created with")) &&
           roster_set_state(roster, loader->index, TABLE_LIVE, error) && roster_settle(roster, loader->index, error) &&
           start_rows(loader, target, mode, error);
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
    return delivery_unexpected(record, error);
}

static bool conclude(Loader *loader, const Delivery *delivery, GError **error)
{
    const Pb__SnapshotEnd__Outcome outcome = delivery_outcome(delivery);

    if (outcome == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        loader->table = NULL;
        return error_from_peer(error, ERROR_PROBLEM, delivery->end->cause);
    }
    if (outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        return finish_table(loader, error) &&
               (loader->conversions == NULL ||
                object_names_from_text(loader->roster->ledger, loader->conversions, error)) &&
               type_update_drop_unused(loader->roster->ledger, error);
    }
    return (loader->table == NULL || inserter_end(&loader->inserter, error)) &&
           ledger_rollback(loader->roster->ledger, error);
}

static void explain_failure(const Loader *loader, bool *lacks_objects, GError **error)
{
    error_prefix(error, "load%s%s failed: ", loader->table != NULL ? " of " : "",
                 loader->table != NULL ? loader->table->label : "");
    if (loader->table != NULL && object_names_were_unknown(loader->roster->ledger, loader->table)) {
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

bool loader_run(const Halt *halt, bool *lacks_objects, GError **error)
{
    Roster *roster = halt->roster;
    g_autofree Loader *loader = g_new0(Loader, 1);
    g_auto(Delivery) delivery = {.visit = take_record, .context = loader};

    loader->roster = roster;
    loader->conversions = *lacks_objects ? g_ptr_array_new_with_free_func(g_free) : NULL;
    loader->stock = stock_new(roster->ledger);
    const bool sound =
        delivery_take(&delivery, halt, roster->cut->snapshot, error) && conclude(loader, &delivery, error);
    if (!sound) {
        explain_failure(loader, lacks_objects, error);
    } else if (delivery_outcome(&delivery) == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        log_info(roster->ledger->who, "loaded %" PRIu64 " row%s into %u table%s", delivery.rows,
                 delivery.rows == 1 ? "" : "s", loader->tables, loader->tables == 1 ? "" : "s");
    }

    inserter_clear(&loader->inserter);
    stock_free(loader->stock);
    g_clear_pointer(&loader->conversions, g_ptr_array_unref);
    forget_table(loader);

    return sound;
}
