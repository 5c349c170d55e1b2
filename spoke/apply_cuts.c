#include "spoke/apply_cuts.h"

#include "base/text.h"
#include "plan/load_reason.h"
#include "plan/partial_cut.h"
#include "proto/message.h"
#include "spoke/apply_commits.h"
#include "spoke/load.h"
#include "spoke/rule_change.h"
#include "spoke/table_reconcile.h"
#include "spoke/verify.h"

/* With more tables than this, it is quicker to read all stored states at once. */
enum {
    SMALL_CUT_TABLES = 32
};

bool apply_gap(ApplyState *state, const BlockHead *head, GError **error)
{
    Target *target = state->target;
    const Position before = {.epoch = head->through.epoch, .sequence = head->after};

    if (!seed_check_gap(&state->snapshots->seed, target->source, &target->position, &before, error)) {
        return false;
    }
    if (target->position.epoch != 0 && target->position.sequence != 0) {
        g_autofree char *tables = g_strconcat("the tables of ", target->source, NULL);
        g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(target->position.lsn));
        load_reason_log(target->who, tables, PB__LOAD_REASON__TRAIL_GAP, lsn);
    }
    *state->retry = (RetryState){0};
    state->current = before;
    state->is_confirmed = true;
    if (!target->driver->state->request_load(target, NULL, error) ||
        !target->driver->commit(target, &before, NULL, error) ||
        (state->states != NULL && !apply_read_states(state, state->states->cut, error))) {
        return false;
    }
    if (state->states != NULL) {
        apply_report(state);
    }
    return true;
}

/* The trail may lack the target's last transaction, or have another one under its sequence. Then the source was
 * restored together with its trails. The target holds changes that no longer happened, and must start over. */
bool apply_confirm_history(ApplyState *state, uint64_t sequence, int64_t time_us, GError **error)
{
    Target *target = state->target;
    const Position *last = &state->current;

    if (state->is_confirmed || sequence < last->sequence) {
        return true;
    }
    state->is_confirmed =
        last->time_us == 0 || (sequence == last->sequence && !position_is_contradicted(last, sequence, time_us));
    return state->is_confirmed ||
           (target->driver->commit(target, &(Position){0}, NULL, error) &&
            error_set(error, ERROR_RETRY,
                      "the target has changes that source %s no longer has, so its tables are copied again",
                      target->source));
}

static void report_loading(const ApplyState *state, bool is_loading)
{
    Pb__Report *report = runner_edit(state->runner);

    report->is_loading = is_loading;
    report->loaded_rows = is_loading ? 0 : report->loaded_rows;
    message_take_text(&report->loading_table, NULL);
    runner_publish(state->runner);
}

static bool apply_snapshot(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    const SnapshotContext context = {state->states, state->runner, state->snapshots, &state->had_huge_row};
    bool ok = false;

    /* What the cut itself has changed must stay, even if its snapshot is interrupted. */
    if (!target_commit_in_place(state->target, error)) {
        return false;
    }
    apply_report(state);
    state->states_changed = true;
    report_loading(state, true);
    switch (cut->purpose) {
    case PB__PURPOSE__LOAD:
        ok = load_run(&context, &state->current, &state->retry->lacks_objects, error);
        state->retry->load_failed |= !ok;
        ok = ok && apply_read_states(state, cut, error);
        break;
    case PB__PURPOSE__RULE_CHANGE:
        ok = rule_change_run(&context, state->applier, &state->current, error);
        break;
    default:
        ok = verify_run(&context, &state->current, error);
    }
    report_loading(state, false);
    if (!ok && !latch_is_cancelled(runner_latch(state->runner))) {
        snapshot_store_add_failure(state->snapshots, cut->snapshot, *error);
    }
    /* Only a load stops a spoke. Any other snapshot is given up in the end, and the spoke goes on without it. */
    if (!ok && cut->purpose != PB__PURPOSE__LOAD) {
        (*error)->code = ERROR_RETRY;
    }
    return ok;
}

static bool rename_tables(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    bool has_changed = false;

    return state->target->driver->rename(state->target, cut, state->states->stored, &has_changed, error) &&
           (!has_changed || apply_read_states(state, cut, error));
}

bool apply_cut(ApplyState *state, const Pb__Cut *cut, const Position *position, GError **error)
{
    Target *target = state->target;
    const bool is_new = position->sequence > target->position.sequence;

    state->blamed = position->sequence;
    state->is_reconciled = is_new;
    g_hash_table_remove_all(state->unchanged);
    if (!apply_confirm_history(state, position->sequence, position->time_us, error)) {
        return false;
    }
    /* Once for each connection, because the site may create a publication at any time. */
    if (state->states == NULL && target->driver->add_replica_identities != NULL &&
        (!target->driver->add_replica_identities(target, cut->plan, state->retry->lacks_identity, error) ||
         !target_commit_in_place(target, error))) {
        return false;
    }
    if (!apply_read_states(state, cut, error)) {
        return false;
    }
    if (is_new && cut->snapshot != 0) {
        runner_hold(state->runner);
    }
    if (is_new) {
        state->current = *position;
        if (!rename_tables(state, cut, error) || !reconcile_cut(state->states, error) ||
            (cut->snapshot != 0 && !apply_snapshot(state, cut, error)) ||
            !target->driver->commit(target, position, NULL, error)) {
            return false;
        }
    }
    state->blamed = 0;
    apply_report(state);
    runner_release(state->runner);
    return true;
}

bool apply_is_small_cut(const ApplyState *state, const Position *position)
{
    const Pb__Cut *cut = state->last_cut;
    const Pb__PlanEdit *edit = cut->edit;
    /* A transaction with table changes has begun with a reconciled target. */
    bool is_small = (state->is_reconciled || g_hash_table_size(state->unchanged) > 0) && state->is_confirmed &&
                    position->sequence > state->target->position.sequence && edit != NULL && cut->snapshot == 0 &&
                    edit->n_removed + edit->n_inserted + cut->n_dropped == 0 && edit->n_changed <= SMALL_CUT_TABLES;

    for (size_t i = 0; is_small && i < edit->n_changed; i++) {
        const Pb__Table *table = cut->plan->tables[edit->changed[i]];
        const Pb__Table *before = table_states_table(state->states, edit->changed[i]);
        const StoredTableState *stored = g_hash_table_lookup(state->states->stored, table->label);

        is_small = stored != NULL && stored->is_ours && stored->source_oid == table->oid &&
                   table->n_upstreams + before->n_upstreams == 0 && strcmp(before->label, table->label) == 0;
    }
    return is_small;
}

bool apply_small_cut(ApplyState *state, const Position *position, GError **error)
{
    TableStates *states = state->states;
    const Pb__PlanEdit *edit = state->last_cut->edit;

    /* A description borrows its table, which the new cut frees. */
    for (size_t i = 0; i < edit->n_changed; i++) {
        table_states_forget_description(states, edit->changed[i]);
    }
    bool ok = cut_advance(&states->cut, cut_copy_changes(state->last_cut), error);
    state->blamed = position->sequence;
    state->current = *position;
    state->is_reconciled = state->states_changed = true;
    g_hash_table_remove_all(state->unchanged);
    for (size_t i = 0; ok && i < edit->n_changed; i++) {
        ok = table_states_reread(states, edit->changed[i], NULL, error) &&
             reconcile_table(states, edit->changed[i], error);
    }
    if (!ok || !state->target->driver->commit(state->target, position, NULL, error)) {
        return false;
    }
    state->blamed = 0;
    apply_report(state);
    return true;
}

/* Capture was stopped between some table changes and their cut, and goes on under the last cut. */
static bool undo_table_changes(ApplyState *state, GError **error)
{
    g_autoptr(Pb__Cut) cut = message_copy(state->states->cut);
    GHashTableIter each;
    void *index = NULL;
    void *table = NULL;

    g_hash_table_iter_init(&each, state->unchanged);
    while (g_hash_table_iter_next(&each, &index, &table)) {
        message_free(cut->plan->tables[GPOINTER_TO_UINT(index)]);
        cut->plan->tables[GPOINTER_TO_UINT(index)] = table;
        g_hash_table_iter_steal(&each);
    }
    return apply_flush(state, false, error) && apply_read_states(state, cut, error);
}

bool apply_reconcile_late(ApplyState *state, GError **error)
{
    bool has_changed = false;

    state->is_reconciled = true;
    return apply_wait_for_workers(state, error) &&
           (g_hash_table_size(state->unchanged) == 0 || undo_table_changes(state, error)) &&
           reconcile_passed_cut(state->states, &has_changed, error) &&
           (!has_changed || apply_read_states(state, state->states->cut, error));
}

/* The driver sees only this table, and the stored states under its two names. */
static bool rename_table(TableStates *states, uint32_t index, char *former_label, GError **error)
{
    Pb__Plan plan = {.tables = &states->cut->plan->tables[index], .n_tables = 1};
    char *const labels[] = {former_label, plan.tables[0]->label};
    g_autoptr(GHashTable) stored = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_changed = false;

    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        if (g_hash_table_contains(states->stored, labels[i])) {
            g_hash_table_insert(stored, labels[i], g_hash_table_lookup(states->stored, labels[i]));
        }
    }
    const bool ok =
        states->target->driver->rename(states->target, &(Pb__Cut){.plan = &plan}, stored, &has_changed, error);
    /* Other tables may hold its row type, and their descriptions have that type's old name. */
    for (uint32_t i = 0; has_changed && i < states->cut->plan->n_tables; i++) {
        table_states_forget_description(states, i);
        states->entries[i].was_read_ahead = false;
    }
    return ok && (!has_changed || table_states_reread(states, index, former_label, error));
}

bool apply_table_change(ApplyState *state, const Record *record, GError **error)
{
    void *index = GUINT_TO_POINTER(record->table);

    /* It waits, so that the failure of an earlier write is not blamed on this change. */
    if (record_table(record, state->states->cut->plan, error) == NULL || !apply_flush(state, false, error) ||
        !state->target->driver->wait(state->target, error)) {
        return false;
    }
    TableStates *states = state->states;
    const bool was_live = states->entries[record->table].state == TABLE_LIVE;
    g_autofree char *former_label = g_strdup(table_states_table(states, record->table)->label);

    if (!g_hash_table_contains(state->unchanged, index)) {
        g_hash_table_insert(state->unchanged, index, message_copy(table_states_table(states, record->table)));
    }
    table_states_forget_description(states, record->table);
    state->is_reconciled = false;
    state->states_changed = true;
    state->blamed = state->current.sequence;
    if (record_apply_table_change(record, states->cut->plan, error) == NULL ||
        !table_states_reread(states, record->table, former_label, error) ||
        !rename_table(states, record->table, former_label, error) ||
        !reconcile_table_change(states, record->table, was_live, error)) {
        return false;
    }
    state->blamed = 0;
    return true;
}
