#include "routing/snapshot/snapshot_router.h"

#include "plan/generated_columns.h"
#include "plan/row_digest.h"
#include "plan/spec.h"
#include "plan/spoke_view.h"
#include "proto/message.h"
#include "routing/snapshot/rule_diff.h"

struct SnapshotRouter {
    const Pb__Cut *cut;
    Pb__Cut *whole; /* the same as it describes the snapshot's rows */
    const SnapshotJobs *errands;
    SnapshotOutput *hands;
    ChangeCounts *tally;
    GHashTable *constants;
    GHashTable *former_constants;
    LinkGraphs kinships;
    Projection *projection;
    Fanout fanout;
    SnapshotRouterProgress progress;

    const Pb__Table *table; /* that is being dealt, or NULL */
    uint32_t index;
    RowMatcher *judge;   /* of that table; for a shift, */
    RuleDiff *shifter;   /* this instead */
    Pb__Digest *digests; /* of that table, for each spoke */
    uint64_t unrouted;   /* its rows that match no spoke */
    bool is_unjudged;    /* one of its rows */
    Change change;
};

static size_t spoke_count(const SnapshotRouter *dealer)
{
    return dealer->cut->plan->n_spokes;
}

static bool meet_kin(SnapshotRouter *dealer, const char *directory, GError **error)
{
    const Pb__Cut *cut = dealer->cut;
    g_autofree char *former = g_strconcat(directory, "-former", NULL);

    if ((dealer->kinships.present = link_graph_new(cut->plan, error)) == NULL ||
        (cut->former != NULL && (dealer->kinships.former = link_graph_new(cut->former, error)) == NULL)) {
        return false;
    }
    link_graph_use_scratch(dealer->kinships.present, snapshot_jobs_reads(dealer->errands), directory);
    if (cut->former != NULL) {
        link_graph_use_scratch(dealer->kinships.former, NULL, former);
    }
    return true;
}

SnapshotRouter *snapshot_router_new(const Pb__Cut *cut, const SnapshotJobs *errands, const SnapshotOutput *hands,
                                    const char *directory, ChangeCounts *tally, GError **error)
{
    g_autoptr(SnapshotRouter) dealer = g_new0(SnapshotRouter, 1);

    dealer->cut = cut;
    dealer->whole = cut_with_appended(cut);
    dealer->errands = errands;
    dealer->hands = g_memdup2(hands, spoke_count(dealer) * sizeof(SnapshotOutput));
    dealer->tally = tally;
    dealer->constants = plan_constants(cut->plan);
    dealer->former_constants = plan_constants(cut->former);
    dealer->projection = projection_new(dealer->whole->plan);
    dealer->fanout.begun = g_ptr_array_new();
    dealer->digests = g_new(Pb__Digest, spoke_count(dealer));
    return meet_kin(dealer, directory, error) ? g_steal_pointer(&dealer) : NULL;
}

static void forget_table(SnapshotRouter *dealer)
{
    dealer->table = NULL;
    g_clear_pointer(&dealer->judge, row_matcher_free);
    g_clear_pointer(&dealer->shifter, rule_diff_free);
}

void snapshot_router_free(SnapshotRouter *dealer)
{
    forget_table(dealer);
    g_clear_pointer(&dealer->kinships.former, link_graph_free);
    g_clear_pointer(&dealer->kinships.present, link_graph_free);
    g_free(dealer->digests);
    projection_free(dealer->projection);
    message_free(dealer->whole);
    g_ptr_array_unref(dealer->fanout.begun);
    g_hash_table_unref(dealer->former_constants);
    g_hash_table_unref(dealer->constants);
    g_free(dealer->hands);
    g_free(dealer);
}

SnapshotRouterProgress snapshot_router_progress(const SnapshotRouter *dealer)
{
    return dealer->progress;
}

static bool takes_table(const SnapshotRouter *dealer, size_t spoke)
{
    return snapshot_jobs_has(dealer->errands, dealer->index, spoke);
}

/* `output` may be NULL. */
static bool send_message(SnapshotRouter *dealer, BlockBuilder *output, RecordKind kind, const void *message,
                         GError **error)
{
    if (output != NULL) {
        record_write_message(fanout_records(&dealer->fanout, output), kind, dealer->index, message);
    }
    return output == NULL || block_builder_spill(output, error);
}

static bool close_table(SnapshotRouter *dealer, GError **error)
{
    bool sent = link_graph_check(dealer->kinships.present, error) &&
                (dealer->kinships.former == NULL || link_graph_check(dealer->kinships.former, error));

    if (dealer->table != NULL && dealer->tally != NULL) {
        change_counts_table(dealer->tally, dealer->table->label)->unrouted_rows = dealer->unrouted;
    }
    for (size_t spoke = 0; sent && dealer->table != NULL && spoke < spoke_count(dealer); spoke++) {
        sent = !takes_table(dealer, spoke) ||
               send_message(dealer, dealer->hands[spoke].digests, RECORD_DIGEST, &dealer->digests[spoke], error);
    }
    forget_table(dealer);
    return sent;
}

static bool open_table(SnapshotRouter *dealer, const Record *record, GError **error)
{
    const TableRule present = {dealer->cut->plan, dealer->constants, record_table(record, dealer->cut->plan, error)};

    if (present.table == NULL || !close_table(dealer, error)) {
        return false;
    }
    const TableRule former = {dealer->cut->former, dealer->former_constants,
                              snapshot_jobs_former_table(dealer->errands, record->table)};
    if (former.table != NULL ? (dealer->shifter = rule_diff_new(&former, &present, dealer->kinships, error)) == NULL
                             : (dealer->judge = row_matcher_new(&present, dealer->kinships.present, error)) == NULL) {
        return false;
    }
    dealer->table = present.table;
    dealer->index = record->table;
    dealer->unrouted = 0;
    for (size_t spoke = 0; spoke < spoke_count(dealer); spoke++) {
        pb__digest__init(&dealer->digests[spoke]);
        if (takes_table(dealer, spoke) && !fanout_forward(&dealer->fanout, dealer->hands[spoke].rows, record, error)) {
            return false;
        }
    }
    return true;
}

static bool send_arrivals(SnapshotRouter *dealer, SpokeSet set, const Record *record, GError **error)
{
    const XXH128_hash_t hash = purpose_compares(dealer->cut->purpose)
                                   ? digest_hash(dealer->cut, record->body.at, cursor_left(&record->body))
                                   : (XXH128_hash_t){0};

    for (uint32_t i = 0; i < set.count; i++) {
        const uint32_t spoke = set.spokes[i];
        if (!takes_table(dealer, spoke)) {
            continue;
        }
        dealer->progress.sent++;
        digest_add(&dealer->digests[spoke], hash);
        if (!fanout_forward(&dealer->fanout, dealer->hands[spoke].rows, record, error)) {
            return false;
        }
    }
    return true;
}

static bool send_departures(SnapshotRouter *dealer, SpokeSet set, GError **error)
{
    if (set.count == 0) {
        return true;
    }
    row_keep_identity(dealer->table, dealer->change.new_row);
    const size_t columns = projection_row(dealer->projection, dealer->index, dealer->change.new_row);
    for (uint32_t i = 0; i < set.count; i++) {
        BlockBuilder *output = dealer->hands[set.spokes[i]].rows;
        if (!takes_table(dealer, set.spokes[i])) {
            continue;
        }
        dealer->progress.sent++;
        record_write_row(fanout_records(&dealer->fanout, output), RECORD_DELETE, dealer->index, dealer->change.new_row,
                         columns);
        if (!block_builder_spill(output, error)) {
            return false;
        }
    }
    return true;
}

static bool deal_row(SnapshotRouter *dealer, const Record *record, GError **error)
{
    const Value *row = dealer->change.new_row;
    RowDiff judgement = {0};

    if (dealer->table == NULL || record->table != dealer->index) {
        return error_set(error, ERROR_CORRUPT, "a snapshot has a row before its table");
    }
    dealer->progress.read++;
    if (!record_read_change(record, dealer->whole->plan->tables[dealer->index], &dealer->change, error)) {
        return false;
    }
    dealer->is_unjudged = dealer->shifter != NULL ? !rule_diff_match(dealer->shifter, row, &judgement)
                                                  : !row_matcher_match(dealer->judge, row, &judgement.present);
    if (dealer->is_unjudged) {
        error_set(error, ERROR_PROBLEM, "%s: " RULE_FAILED_REASON, dealer->table->label);
        return error_hint(error, "run the rule on the source, as a WHERE clause, to see the error");
    }
    dealer->unrouted += judgement.present.count == 0;
    const Record *sent = projection_record(dealer->projection, record, error);
    return sent != NULL &&
           send_arrivals(dealer, dealer->shifter != NULL ? judgement.arriving : judgement.present, sent, error) &&
           send_departures(dealer, judgement.leaving, error);
}

/* A table that failed concerns only the spokes that take it, unless it is a giver. The others ask for another snapshot.
 */
static bool send_ends(SnapshotRouter *dealer, const Pb__SnapshotEnd *end, GError **error)
{
    const Pb__SnapshotEnd aborted = PB__SNAPSHOT_END__INIT;
    g_autoptr(GHashTable) tables = tables_by_label(dealer->cut->plan);
    const int64_t failed = index_in(tables, end->table);
    bool sent = end->outcome != PB__SNAPSHOT_END__OUTCOME__COMPLETE || close_table(dealer, error);

    for (size_t spoke = 0; sent && spoke < spoke_count(dealer); spoke++) {
        const Pb__SnapshotEnd *own = failed < 0 || snapshot_jobs_has(dealer->errands, (size_t)failed, spoke) ||
                                             dealer->cut->plan->tables[failed]->is_anchor
                                         ? end
                                         : &aborted;
        sent = send_message(dealer, dealer->hands[spoke].rows, RECORD_SNAPSHOT_END, own, error) &&
               send_message(dealer, dealer->hands[spoke].digests, RECORD_SNAPSHOT_END, own, error);
    }
    return sent;
}

static bool take_start(SnapshotRouter *dealer, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotStart) start = record_read_message(record, &pb__snapshot_start__descriptor, error);

    dealer->progress.estimated = start != NULL ? start->estimated_rows : 0;
    return start != NULL;
}

static bool take_end(SnapshotRouter *dealer, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotEnd) end = record_read_message(record, &pb__snapshot_end__descriptor, error);

    dealer->progress.has_end = true;
    dealer->progress.is_complete = end != NULL && end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    return end != NULL && send_ends(dealer, end, error);
}

static bool deal_record(void *context, const Record *record, GError **error)
{
    SnapshotRouter *dealer = context;

    switch (record->kind) {
    case RECORD_INSERT:
        return deal_row(dealer, record, error);
    case RECORD_DEFINITION:
        return open_table(dealer, record, error);
    case RECORD_SNAPSHOT_START:
        return take_start(dealer, record, error);
    case RECORD_SNAPSHOT_END:
        return take_end(dealer, record, error);
    default:
        return error_set(error, ERROR_CORRUPT, "a record of kind %u cannot be in a snapshot", record->kind);
    }
}

bool snapshot_router_route(SnapshotRouter *dealer, const BlockHead *head, Cursor records, GError **error)
{
    const bool is_dealt = fanout_block(&dealer->fanout, head, records, deal_record, dealer, error);

    dealer->progress.is_complete = dealer->progress.is_complete && is_dealt;
    return is_dealt;
}

bool snapshot_router_end_digests(SnapshotRouter *dealer, size_t spoke, GError **error)
{
    BlockBuilder *output = g_steal_pointer(&dealer->hands[spoke].digests);
    Position next = dealer->fanout.position;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;

    if (output == NULL) {
        return true;
    }
    next.sequence++;
    end.outcome = PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    block_builder_begin(output, &next);
    record_write_message(output->records, RECORD_SNAPSHOT_END, 0, &end);
    return block_builder_commit(output, &next, error) && block_builder_flush(output, error);
}

bool snapshot_router_send_end(SnapshotRouter *dealer, const Pb__SnapshotEnd *end, GError **error)
{
    Pb__SnapshotEnd own = *end;

    if (!fanout_commit(&dealer->fanout, error)) {
        return false;
    }
    dealer->fanout.position.sequence++;
    own.table = dealer->is_unjudged ? dealer->table->label : end->table;
    return send_ends(dealer, &own, error) && fanout_commit(&dealer->fanout, error);
}
