#include "spoke/loader.h"

#include "base/log.h"
#include "proto/record.h"
#include "spoke/creator.h"
#include "spoke/generation.h"
#include "spoke/inserter.h"
#include "spoke/provider.h"

#include <inttypes.h>

/* A transaction holds a lock for each table and index, and a server has room for some thousands in all. */
enum {
    TABLES_PER_TRANSACTION = 100
};

typedef struct {
    Roster *roster;
    const Pb__Table *table; /* that is being filled, or NULL */
    uint32_t index;
    Pb__TableDefinition *definition;
    bool lacks_indexes; /* because we have created it */
    Stock *stock;
    Inserter inserter;
    unsigned tables;
    Change change;
} Loader;

static bool finish_table(Loader *loader, GError **error)
{
    Roster *roster = loader->roster;
    Ledger *ledger = roster->ledger;

    if (loader->table == NULL) {
        return true;
    }
    if (!inserter_end(&loader->inserter, error) ||
        (loader->lacks_indexes && !creator_make_indexes(ledger, loader->table, loader->definition, error))) {
        return false;
    }
    if (loader->lacks_indexes) {
        /* It was described without its key. */
        g_clear_pointer(&roster->entries[loader->index].target, target_free);
    }
    g_clear_pointer(&loader->definition, message_free);
    loader->table = NULL;
    return ++loader->tables % TABLES_PER_TRANSACTION != 0 || ledger_commit_in_place(ledger, error);
}

static bool reuse_table(Loader *loader, const Target *target, GError **error)
{
    Roster *roster = loader->roster;
    Ledger *ledger = roster->ledger;
    /* Not TRUNCATE, which would show readers an empty table. */
    g_autofree char *sql = g_strdup_printf("DELETE FROM %s%s", target->only, target->name);

    loader->lacks_indexes = false;
    if (!roster_check_replaceable(roster, loader->index, target, error) ||
        (roster->entries[loader->index].state == TABLE_UNCLAIMED &&
         !creator_is_stand_in(ledger, loader->table, &loader->lacks_indexes, error))) {
        return false;
    }
    return (loader->lacks_indexes ? provider_supply(loader->stock, ledger, loader->table, loader->definition, error) &&
                                        creator_adopt_stand_in(ledger, loader->table, error)
                                  : provider_check(loader->stock, ledger, loader->table, loader->definition, error)) &&
           pipeline_drain(ledger->pipeline, error) != NULL &&
           generation_check(ledger->database, loader->table, loader->definition, error) &&
           ledger_execute(ledger, sql, NULL, error);
}

static bool create_table(Loader *loader, const Target **target, GError **error)
{
    Ledger *ledger = loader->roster->ledger;

    loader->lacks_indexes = true;
    return provider_supply(loader->stock, ledger, loader->table, loader->definition, error) &&
           creator_make_table(ledger, loader->table, loader->definition, error) &&
           roster_find_target(loader->roster, loader->index, target, error) &&
           (*target != NULL ||
            error_set(error, ERROR_PROBLEM, "it cannot be found under the name that it was created with"));
}

static bool start_table(Loader *loader, const Record *record, GError **error)
{
    Roster *roster = loader->roster;
    const Target *target = NULL;

    loader->index = record->table;
    loader->table = record_table(record, roster->cut->plan, error);
    loader->definition =
        loader->table != NULL ? record_read_message(record, &pb__table_definition__descriptor, error) : NULL;
    if (loader->definition == NULL || !ledger_begin(roster->ledger, error) ||
        !roster_find_target(roster, loader->index, &target, error)) {
        return false;
    }
    const InsertMode mode = target != NULL ? INTO_ANY_TABLE : INTO_NEW_TABLE;
    return (target != NULL ? reuse_table(loader, target, error) : create_table(loader, &target, error)) &&
           roster_set_state(roster, loader->index, TABLE_LIVE, error) && roster_settle(roster, loader->index, error) &&
           inserter_start(&loader->inserter, roster->ledger, target, mode, error);
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Loader *loader = context;

    if (record->kind == RECORD_INSERT && loader->table != NULL && record->table == loader->index) {

        return record_read_change(record, loader->table, &loader->change, error) &&
               target_check_row(loader->inserter.target, loader->change.new_row, error) &&
               inserter_add(&loader->inserter, loader->change.new_row, error);
    }
    if (record->kind == RECORD_DEFINITION) {
        return finish_table(loader, error) && start_table(loader, record, error);
    }
    return delivery_unexpected(record, error);
}

static bool conclude(Loader *loader, const Delivery *delivery, bool *is_complete, GError **error)
{
    const Pb__SnapshotEnd__Outcome outcome = delivery_outcome(delivery);

    if (outcome == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        loader->table = NULL;
        return error_from_peer(error, ERROR_PROBLEM, delivery->end->cause);
    }
    if (outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        *is_complete = finish_table(loader, error);
        return *is_complete;
    }
    return (loader->table == NULL || inserter_end(&loader->inserter, error)) &&
           ledger_rollback(loader->roster->ledger, error);
}

bool loader_run(const Halt *halt, bool *is_complete, GError **error)
{
    Roster *roster = halt->roster;
    g_autofree Loader *loader = g_new0(Loader, 1);
    g_auto(Delivery) delivery = {.visit = take_record, .context = loader};

    loader->roster = roster;
    loader->stock = stock_new(roster->ledger);
    const bool sound =
        delivery_take(&delivery, halt, roster->cut->snapshot, error) && conclude(loader, &delivery, is_complete, error);
    if (!sound) {
        error_prefix(error, "load%s%s failed: ", loader->table != NULL ? " of " : "",
                     loader->table != NULL ? loader->table->label : "");
        if (error_is(*error, ERROR_CONFLICT)) {
            error_hint(error,
                       "mend the constraint or index on the target, or the row on the source; the load is tried again");
        }
    } else if (*is_complete) {
        log_info(roster->ledger->who, "loaded %" PRIu64 " rows into %u tables", delivery.rows, loader->tables);
    }

    inserter_clear(&loader->inserter);
    stock_free(loader->stock);
    message_free(loader->definition);

    return sound;
}
