#include "spoke/load.h"

#include "base/log.h"
#include "plan/generated_columns.h"
#include "proto/message.h"
#include "spoke/load_by_repair.h"
#include "target/error_hints.h"
#include "target/object_columns.h"
#include "trail/seed_file.h"

#include <inttypes.h>

/* A transaction holds a lock for each table and index, and a server has room for only some thousands. */
enum {
    TABLES_PER_TRANSACTION = 100
};

typedef struct {
    const SnapshotContext *context;
    TableStates *states;
    bool lacks_objects;
    unsigned loaded_tables;
    uint64_t loaded_rows;

    /* The table that the snapshot is at. */
    uint32_t index;
    const Pb__Table *table; /* NULL between tables, and for one that is skipped */
    bool is_skipped;
    Pb__TableDefinition *definition;
    Pb__Table *row_format;
    RowSink *sink;
    KeptTable kept;  /* if the hub keeps the rows */
    TableDiff *diff; /* while the old rows are still in the table, and may stay */
    uint64_t rows;
    Change change;
} Loader;

static void forget_table(Loader *loader)
{
    g_clear_pointer(&loader->diff, table_diff_free);
    g_clear_pointer(&loader->sink, row_sink_free);
    g_clear_pointer(&loader->row_format, message_free);
    g_clear_pointer(&loader->definition, message_free);
    loader->table = NULL;
    loader->rows = 0;
}

static bool finish_table(Loader *loader, GError **error)
{
    if (loader->table == NULL) {
        return true;
    }
    if (loader->diff != NULL) {
        return error_set(error, ERROR_CORRUPT, "the snapshot lacks its rows");
    }
    if (!loader->sink->finish(loader->sink, error)) {
        return false;
    }
    loader->loaded_rows += loader->rows;
    forget_table(loader);
    /* It may have been described before it had its key. */
    table_states_forget_description(loader->states, loader->index);
    return ++loader->loaded_tables % TABLES_PER_TRANSACTION != 0 ||
           target_commit_in_place(loader->states->target, error);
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

/* Whether a new table might itself be postponed for one in that state. Two tables must never wait for each other. */
static bool may_wait_for(const Pb__Table *table, TableState state)
{
    bool holds_rows = false;

    for (size_t i = 0; i < table->n_columns; i++) {
        holds_rows = holds_rows || table->columns[i]->layout[0] != '\0';
    }
    return table_names_loaded_objects(table) && (state == TABLE_UNKNOWN || holds_rows);
}

/* That is a table whose row type this one holds and the load may change, or a new table that a value may name. */
static bool needs_another_table_first(const Loader *loader)
{
    const TableStates *states = loader->states;
    const bool names_tables = table_names_loaded_objects(loader->table);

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

static bool open_sink(Loader *loader, bool may_keep_rows, GError **error)
{
    TableStates *states = loader->states;
    const TableEntry *entry = &states->entries[loader->index];

    /* A table that we have loaded before may fit only after the load has altered it. */
    if (entry->state != TABLE_UNKNOWN) {
        table_states_forget_description(states, loader->index);
    } else if (!table_states_describe(states, loader->index, error)) {
        return false;
    }
    loader->row_format = table_with_appended(loader->table);
    const LoadRequest request = {loader->table,
                                 loader->row_format,
                                 loader->definition,
                                 entry->state,
                                 g_hash_table_lookup(states->stored, loader->table->label),
                                 entry->target_table,
                                 loader->lacks_objects,
                                 may_keep_rows};
    loader->sink = states->target->driver->load(states->target, &request, error);
    return loader->sink != NULL;
}

static bool make_live(const Loader *loader, GError **error)
{
    return table_states_set(loader->states, loader->index, TABLE_LIVE, error) &&
           table_states_mark_equal(loader->states, loader->index, error);
}

static bool begin_rows(Loader *loader, GError **error)
{
    const bool may_keep_rows =
        loader->table->has_kept_rows && !loader->lacks_objects && loader->states->entries[loader->index].may_keep_rows;

    if (!open_sink(loader, may_keep_rows, error)) {
        return false;
    }
    loader->kept.index = loader->index;
    loader->kept.row_format = loader->row_format;
    if (!may_keep_rows) {
        return make_live(loader, error);
    }
    return load_by_repair_begin(&loader->kept, &loader->diff, error) &&
           (loader->diff != NULL || (loader->sink->empty(loader->sink, error) && make_live(loader, error)));
}

static bool take_kept_rows(Loader *loader, const Record *record, GError **error)
{
    g_autoptr(Pb__KeptRows) kept = kept_rows_read(record, error);
    const uint64_t rows_before = loader->kept.snapshot->rows;
    bool is_equal = false;
    bool ok = kept != NULL;

    if (ok && loader->diff != NULL) {
        ok = load_by_repair_run(&loader->kept, loader->diff, kept, &is_equal, error) &&
             (is_equal || loader->sink->empty(loader->sink, error)) && make_live(loader, error);
        g_clear_pointer(&loader->diff, table_diff_free);
    }
    if (!ok || (!is_equal && !row_queries_fetch_all(&loader->kept, loader->sink, error))) {
        return false;
    }
    loader->rows += kept->digest->rows;
    loader->kept.snapshot->rows = rows_before + kept->digest->rows;
    return true;
}

static bool start_table(Loader *loader, const Record *record, GError **error)
{
    TableStates *states = loader->states;

    loader->index = record->table;
    loader->table = record_table(record, states->cut->plan, error);
    loader->definition =
        loader->table != NULL ? record_read_message(record, &pb__table_definition__descriptor, error) : NULL;
    if (loader->definition == NULL) {
        return false;
    }
    /* An earlier try, or a seed file, has brought a table that is live. */
    const bool is_live = states->entries[loader->index].state == TABLE_LIVE;
    loader->is_skipped = is_live || needs_another_table_first(loader);
    snapshot_report_postponed(loader->context, loader->table, loader->is_skipped && !is_live);
    if (loader->is_skipped && !is_live) {
        log_info(states->target->who, "leaves %s for the next load: it needs other tables first", loader->table->label);
    }
    if (loader->is_skipped) {
        forget_table(loader);
        return true;
    }
    snapshot_report_table(loader->context, loader->table);
    return states->target->driver->begin(states->target, error) && begin_rows(loader, error);
}

static bool roll_back(Loader *loader, GError **error)
{
    Target *target = loader->states->target;

    if (loader->sink != NULL) {
        loader->sink->abort(loader->sink);
    }
    return target->driver->rollback(target, error) && target->driver->end_load(target, false, error);
}

/* The transaction has only this table, because one that may be aborted begins with a commit. */
static bool abort_table(Loader *loader, const Record *record, GError **error)
{
    if (loader->table == NULL || record->table != loader->index) {
        return finish_table(loader, error);
    }
    if (!roll_back(loader, error)) {
        return false;
    }
    forget_table(loader);
    return table_states_reread(loader->states, loader->index, NULL, error);
}

/* Finished tables then stay finished, whatever happens to the next. */
static bool commit_finished(const Loader *loader, GError **error)
{
    if (!target_commit_in_place(loader->states->target, error)) {
        return false;
    }
    /* A type may have made other tables need a load, which `states` does not show. So it must not look complete. */
    if (!table_states_all_live(loader->states)) {
        table_states_report(loader->states, runner_edit(loader->context->runner));
        runner_publish(loader->context->runner);
    }
    return true;
}

/* It would be a waste to write the first part of a table whose rest is known to be lost. */
static bool check_unbroken(SnapshotReceiver *snapshot, const Record *definition, GError **error)
{
    if (snapshot->coming_break == NULL || definition->table != snapshot->broken_table) {
        return true;
    }
    snapshot_receiver_abort(snapshot, snapshot->coming_break);
    return error_copy(error, snapshot->coming_break);
}

static bool load_record(void *context, const Record *record, GBytes *bytes, GError **error)
{
    Loader *loader = context;

    if (record->kind == RECORD_DEFINITION) {
        return finish_table(loader, error) &&
               (snapshot_table_is_whole_in_block(record, bytes) || commit_finished(loader, error)) &&
               check_unbroken(loader->kept.snapshot, record, error) && start_table(loader, record, error);
    }
    if (record->kind == RECORD_TABLE_ABORT) {
        return abort_table(loader, record, error);
    }
    if (record->table != loader->index || (loader->table == NULL && !loader->is_skipped)) {
        return snapshot_unexpected(record, error);
    }
    if (record->kind == RECORD_KEPT_ROWS) {
        return loader->is_skipped || take_kept_rows(loader, record, error);
    }
    if (record->kind != RECORD_INSERT || loader->diff != NULL) {
        return snapshot_unexpected(record, error);
    }
    loader->rows += !loader->is_skipped;
    return loader->is_skipped || (record_read_change(record, loader->row_format, &loader->change, error) &&
                                  loader->sink->add(loader->sink, loader->change.new_row, error));
}

static bool end_load(Loader *loader, const SnapshotReceiver *snapshot, GError **error)
{
    Target *target = loader->states->target;

    if (snapshot_receiver_outcome(snapshot) == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        loader->table = NULL;
        return error_from_peer(error, ERROR_PROBLEM, snapshot->end->cause);
    }
    if (snapshot_is_complete(snapshot)) {
        return finish_table(loader, error) && target->driver->end_load(target, true, error);
    }
    return roll_back(loader, error);
}

static void explain_failure(const Loader *loader, bool *lacks_objects, GError **error)
{
    const Target *target = loader->states->target;
    const Pb__Table *table = loader->table;
    const TargetFailure failure = target->driver->failure(target);
    const bool is_about_a_value = failure.sqlstate != NULL && g_str_has_prefix(failure.sqlstate, "22");

    error_prefix(error, "load%s%s failed: ", table != NULL ? " of " : "", table != NULL ? table->label : "");
    if (table != NULL && failure.may_lack_object && table_names_objects(table)) {
        (*error)->code = *lacks_objects ? (*error)->code : ERROR_RETRY;
        *lacks_objects = true;
    } else if (error_is(*error, ERROR_CONFLICT) && is_about_a_value) {
        error_hint(error, UNFIT_VALUE_HINT "; the load is tried again");
    } else if (error_is(*error, ERROR_CONFLICT)) {
        error_hint(error,
                   "fix the constraint or index on the target, or the row on the source; the load is tried again");
    }
}

static bool has_work(const TableStates *states)
{
    for (uint32_t i = 0; i < states->cut->plan->n_tables; i++) {
        if (table_states_table(states, i)->is_in_snapshot && states->entries[i].state != TABLE_LIVE) {
            return true;
        }
    }
    return false;
}

bool load_run(const SnapshotContext *context, const Position *position, bool *lacks_objects, GError **error)
{
    TableStates *states = context->states;
    g_autofree Loader *loader = g_new0(Loader, 1);
    g_auto(SnapshotReceiver) snapshot = {.visit = load_record, .context = loader};
    Seed *seed = &context->store->seed;
    bool is_skipped = !has_work(states);

    if (!is_skipped && !seed_check_load(seed, context->runner, states->cut, position, &is_skipped, error)) {
        return false;
    }
    if (is_skipped) {
        return true;
    }
    loader->context = context;
    loader->states = states;
    loader->kept = (KeptTable){.context = context, .snapshot = &snapshot};
    loader->lacks_objects = *lacks_objects;
    const bool ok =
        snapshot_read(&snapshot, context, states->cut->snapshot, error) && end_load(loader, &snapshot, error);
    if (!ok) {
        explain_failure(loader, lacks_objects, error);
        if (seed_has_snapshot(seed, states->cut->snapshot) && !error_is(*error, ERROR_RETRY)) {
            error_hint(error, "the rows come from the seed file; after a fix on the source, " SEED_HINT, seed->spoke,
                       seed->spoke);
        }
    } else if (snapshot_is_complete(&snapshot) && loader->loaded_tables > 0) {
        log_info(states->target->who, "loaded %" PRIu64 " row%s into %u table%s", loader->loaded_rows,
                 loader->loaded_rows == 1 ? "" : "s", loader->loaded_tables, loader->loaded_tables == 1 ? "" : "s");
    }
    forget_table(loader);
    return ok;
}
