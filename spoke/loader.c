#include "spoke/loader.h"

#include "base/log.h"
#include "proto/record.h"
#include "spoke/creator.h"
#include "spoke/generation.h"
#include "spoke/inserter.h"
#include "spoke/provider.h"
#include "spoke/reshaper.h"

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
    if (!inserter_end(&loader->inserter, error) || !reshaper_finish(ledger, loader->table, loader->definition, error)) {
        return false;
    }
    /* It may have been described without its key. */
    g_clear_pointer(&roster->entries[loader->index].target, target_free);
    g_clear_pointer(&loader->definition, message_free);
    loader->table = NULL;
    return ++loader->tables % TABLES_PER_TRANSACTION != 0 || ledger_commit_in_place(ledger, error);
}

static bool create_table(const Loader *loader, GError **error)
{
    Ledger *ledger = loader->roster->ledger;

    return creator_check_allowed(ledger, loader->table, loader->definition, error) &&
           provider_supply(loader->stock, ledger, loader->table, loader->definition, error) &&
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
           (!is_stand_in || (provider_supply(loader->stock, ledger, loader->table, loader->definition, error) &&
                             creator_adopt_stand_in(ledger, loader->table, error) &&
                             reshaper_furnish(ledger, loader->table, loader->definition, error))) &&
           pipeline_drain(ledger->pipeline, error) != NULL &&
           generation_check(ledger->database, loader->table, loader->definition, error);
}

/* One that the ledger has may fit only once it has been altered. */
static bool ready_table(const Loader *loader, InsertMode *mode, GError **error)
{
    Roster *roster = loader->roster;
    const bool is_claimed = roster->entries[loader->index].state != TABLE_UNCLAIMED;
    const Target *target = NULL;

    if (!is_claimed && (!roster_find_target(roster, loader->index, &target, error) ||
                        (target != NULL && !roster_check_replaceable(roster, loader->index, target, error)))) {
        return false;
    }
    *mode = is_claimed || target != NULL ? INTO_ANY_TABLE : INTO_NEW_TABLE;
    if (is_claimed) {
        g_clear_pointer(&roster->entries[loader->index].target, target_free);
    }
    return *mode == INTO_ANY_TABLE ? reuse_table(loader, error) : create_table(loader, error);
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
    return loader->definition != NULL && ledger_begin(roster->ledger, error) && ready_table(loader, &mode, error) &&
           roster_find_target(roster, loader->index, &target, error) &&
           (target != NULL ||
            error_set(error, ERROR_PROBLEM, "it cannot be found under the name that it was created with")) &&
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
        log_info(roster->ledger->who, "loaded %" PRIu64 " row%s into %u table%s", delivery.rows,
                 delivery.rows == 1 ? "" : "s", loader->tables, loader->tables == 1 ? "" : "s");
    }

    inserter_clear(&loader->inserter);
    stock_free(loader->stock);
    message_free(loader->definition);

    return sound;
}
