#include "routing/dealer.h"

#include "proto/appended.h"
#include "proto/digest.h"
#include "proto/message.h"
#include "proto/projection.h"
#include "proto/spec.h"
#include "routing/shifter.h"

struct Dealer {
    const Pb__Cut *cut;
    Pb__Cut *whole; /* the same as it describes the snapshot's rows */
    const Errands *errands;
    Hand *hands;
    Tally *tally;
    GHashTable *constants;
    GHashTable *former_constants;
    Kinships kinships;
    Sieve *sieve;
    Fanout fanout;
    DealProgress progress;

    const Pb__Table *table; /* that is being dealt, or NULL */
    uint32_t index;
    Judge *judge;        /* of that table; for a shift, */
    Shifter *shifter;    /* this instead */
    Pb__Digest *digests; /* of that table, for each spoke */
    uint64_t unrouted;   /* its rows that match no spoke */
    bool is_unjudged;    /* one of its rows */
    Change change;
};

static size_t spoke_count(const Dealer *dealer)
{
    return dealer->cut->plan->n_spokes;
}

static bool meet_kin(Dealer *dealer, const char *directory, GError **error)
{
    const Pb__Cut *cut = dealer->cut;
    g_autofree char *former = g_strconcat(directory, "-former", NULL);

    if ((dealer->kinships.present = kinship_new(cut->plan, error)) == NULL ||
        (cut->former != NULL && (dealer->kinships.former = kinship_new(cut->former, error)) == NULL)) {
        return false;
    }
    kinship_use_scratch(dealer->kinships.present, errands_reads(dealer->errands), directory);
    if (cut->former != NULL) {
        kinship_use_scratch(dealer->kinships.former, NULL, former);
    }
    return true;
}

Dealer *dealer_new(const Pb__Cut *cut, const Errands *errands, const Hand *hands, const char *directory, Tally *tally,
                   GError **error)
{
    g_autoptr(Dealer) dealer = g_new0(Dealer, 1);

    dealer->cut = cut;
    dealer->whole = cut_with_appended(cut);
    dealer->errands = errands;
    dealer->hands = g_memdup2(hands, spoke_count(dealer) * sizeof(Hand));
    dealer->tally = tally;
    dealer->constants = plan_constants(cut->plan);
    dealer->former_constants = plan_constants(cut->former);
    dealer->sieve = sieve_new(dealer->whole->plan);
    dealer->fanout.begun = g_ptr_array_new();
    dealer->digests = g_new(Pb__Digest, spoke_count(dealer));
    return meet_kin(dealer, directory, error) ? g_steal_pointer(&dealer) : NULL;
}

static void forget_table(Dealer *dealer)
{
    dealer->table = NULL;
    g_clear_pointer(&dealer->judge, judge_free);
    g_clear_pointer(&dealer->shifter, shifter_free);
}

void dealer_free(Dealer *dealer)
{
    forget_table(dealer);
    g_clear_pointer(&dealer->kinships.former, kinship_free);
    g_clear_pointer(&dealer->kinships.present, kinship_free);
    g_free(dealer->digests);
    sieve_free(dealer->sieve);
    message_free(dealer->whole);
    g_ptr_array_unref(dealer->fanout.begun);
    g_hash_table_unref(dealer->former_constants);
    g_hash_table_unref(dealer->constants);
    g_free(dealer->hands);
    g_free(dealer);
}

DealProgress dealer_progress(const Dealer *dealer)
{
    return dealer->progress;
}

static bool takes_table(const Dealer *dealer, size_t spoke)
{
    return errands_has(dealer->errands, dealer->index, spoke);
}

/* `output` may be NULL. */
static bool send_message(Dealer *dealer, Packer *output, RecordKind kind, const void *message, GError **error)
{
    if (output != NULL) {
        record_write_message(fanout_records(&dealer->fanout, output), kind, dealer->index, message);
    }
    return output == NULL || packer_spill(output, error);
}

static bool close_table(Dealer *dealer, GError **error)
{
    bool sent = kinship_check(dealer->kinships.present, error) &&
                (dealer->kinships.former == NULL || kinship_check(dealer->kinships.former, error));

    if (dealer->table != NULL && dealer->tally != NULL) {
        tally_sheet(dealer->tally, dealer->table->label)->unrouted_rows = dealer->unrouted;
    }
    for (size_t spoke = 0; sent && dealer->table != NULL && spoke < spoke_count(dealer); spoke++) {
        sent = !takes_table(dealer, spoke) ||
               send_message(dealer, dealer->hands[spoke].digests, RECORD_DIGEST, &dealer->digests[spoke], error);
    }
    forget_table(dealer);
    return sent;
}

static bool open_table(Dealer *dealer, const Record *record, GError **error)
{
    const Ruling present = {dealer->cut->plan, dealer->constants, record_table(record, dealer->cut->plan, error)};

    if (present.table == NULL || !close_table(dealer, error)) {
        return false;
    }
    const Ruling former = {dealer->cut->former, dealer->former_constants,
                           errands_former_table(dealer->errands, record->table)};
    if (former.table != NULL ? (dealer->shifter = shifter_new(&former, &present, dealer->kinships, error)) == NULL
                             : (dealer->judge = judge_new(&present, dealer->kinships.present, error)) == NULL) {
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

static bool send_arrivals(Dealer *dealer, SpokeSet set, const Record *record, GError **error)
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

static bool send_departures(Dealer *dealer, SpokeSet set, GError **error)
{
    if (set.count == 0) {
        return true;
    }
    row_keep_identity(dealer->table, dealer->change.new_row);
    const size_t columns = sieve_row(dealer->sieve, dealer->index, dealer->change.new_row);
    for (uint32_t i = 0; i < set.count; i++) {
        Packer *output = dealer->hands[set.spokes[i]].rows;
        if (!takes_table(dealer, set.spokes[i])) {
            continue;
        }
        dealer->progress.sent++;
        record_write_row(fanout_records(&dealer->fanout, output), RECORD_DELETE, dealer->index, dealer->change.new_row,
                         columns);
        if (!packer_spill(output, error)) {
            return false;
        }
    }
    return true;
}

static bool deal_row(Dealer *dealer, const Record *record, GError **error)
{
    const Value *row = dealer->change.new_row;
    Judgement judgement = {0};

    if (dealer->table == NULL || record->table != dealer->index) {
        return error_set(error, ERROR_CORRUPT, "a snapshot has a row before its table");
    }
    dealer->progress.read++;
    if (!record_read_change(record, dealer->whole->plan->tables[dealer->index], &dealer->change, error)) {
        return false;
    }
    dealer->is_unjudged = dealer->shifter != NULL ? !shifter_judge(dealer->shifter, row, &judgement)
                                                  : !judge_row(dealer->judge, row, &judgement.present);
    if (dealer->is_unjudged) {
        error_set(error, ERROR_PROBLEM, "%s: " UNJUDGED_REASON, dealer->table->label);
        return error_hint(error, "run the rule on the source, as a WHERE clause, to see the error");
    }
    dealer->unrouted += judgement.present.count == 0;
    const Record *sent = sieve_record(dealer->sieve, record, error);
    return sent != NULL &&
           send_arrivals(dealer, dealer->shifter != NULL ? judgement.arriving : judgement.present, sent, error) &&
           send_departures(dealer, judgement.leaving, error);
}

/* A table that failed concerns only the spokes that take it, unless it is a giver. The others ask for another snapshot.
 */
static bool send_ends(Dealer *dealer, const Pb__SnapshotEnd *end, GError **error)
{
    const Pb__SnapshotEnd aborted = PB__SNAPSHOT_END__INIT;
    g_autoptr(GHashTable) tables = tables_by_label(dealer->cut->plan);
    const int64_t failed = index_in(tables, end->table);
    bool sent = end->outcome != PB__SNAPSHOT_END__OUTCOME__COMPLETE || close_table(dealer, error);

    for (size_t spoke = 0; sent && spoke < spoke_count(dealer); spoke++) {
        const Pb__SnapshotEnd *own = failed < 0 || errands_has(dealer->errands, (size_t)failed, spoke) ||
                                             dealer->cut->plan->tables[failed]->gives
                                         ? end
                                         : &aborted;
        sent = send_message(dealer, dealer->hands[spoke].rows, RECORD_SNAPSHOT_END, own, error) &&
               send_message(dealer, dealer->hands[spoke].digests, RECORD_SNAPSHOT_END, own, error);
    }
    return sent;
}

static bool take_start(Dealer *dealer, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotStart) start = record_read_message(record, &pb__snapshot_start__descriptor, error);

    dealer->progress.estimated = start != NULL ? start->estimated_rows : 0;
    return start != NULL;
}

static bool take_end(Dealer *dealer, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotEnd) end = record_read_message(record, &pb__snapshot_end__descriptor, error);

    dealer->progress.has_end = true;
    dealer->progress.is_complete = end != NULL && end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    return end != NULL && send_ends(dealer, end, error);
}

static bool deal_record(void *context, const Record *record, GError **error)
{
    Dealer *dealer = context;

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

bool dealer_deal(Dealer *dealer, const BlockHead *head, Cursor records, GError **error)
{
    const bool is_dealt = fanout_block(&dealer->fanout, head, records, deal_record, dealer, error);

    dealer->progress.is_complete = dealer->progress.is_complete && is_dealt;
    return is_dealt;
}

bool dealer_end_digests(Dealer *dealer, size_t spoke, GError **error)
{
    Packer *output = g_steal_pointer(&dealer->hands[spoke].digests);
    Position next = dealer->fanout.position;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;

    if (output == NULL) {
        return true;
    }
    next.sequence++;
    end.outcome = PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    packer_begin(output, &next);
    record_write_message(output->records, RECORD_SNAPSHOT_END, 0, &end);
    return packer_commit(output, &next, error) && packer_flush(output, error);
}

bool dealer_send_end(Dealer *dealer, const Pb__SnapshotEnd *end, GError **error)
{
    Pb__SnapshotEnd own = *end;

    if (!fanout_commit(&dealer->fanout, error)) {
        return false;
    }
    dealer->fanout.position.sequence++;
    own.table = dealer->is_unjudged ? dealer->table->label : end->table;
    return send_ends(dealer, &own, error) && fanout_commit(&dealer->fanout, error);
}
