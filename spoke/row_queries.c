#include "spoke/row_queries.h"

#include "proto/message.h"

typedef struct {
    const KeptTable *table;
    Pb__RowQuery query;
    Pb__BucketSums *sums;
    RowVisitor visit; /* NULL if it asks for sums */
    void *context;
    Change *change;
} RowQuestion;

static void send_query(void *context, Connection *conn)
{
    CONNECTION_SEND(conn, ROW_QUERY, row_query, &((RowQuestion *)context)->query);
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    RowQuestion *question = context;

    if (record->kind == RECORD_INSERT && question->visit != NULL) {
        return record_read_change(record, question->table->row_format, question->change, error) &&
               question->visit(question->context, question->change->new_row, error);
    }
    if (record->kind != RECORD_BUCKET_SUMS || question->sums != NULL || question->visit != NULL) {
        return snapshot_unexpected(record, error);
    }
    question->sums = record_read_message(record, &pb__bucket_sums__descriptor, error);
    return question->sums != NULL;
}

static bool ask(RowQuestion *question, const Pb__RowView *view, const Buckets *buckets, GError **error)
{
    const KeptTable *table = question->table;
    const TableStates *states = table->context->states;
    Pb__RowQuery *query = &question->query;
    g_auto(SnapshotReceiver) answer = {
        .visit = take_record, .context = question, .on_connection = send_query, .rows = table->snapshot->rows};

    query->source = (char *)states->target->source;
    query->snapshot = states->cut->snapshot;
    query->table = table->index;
    query->view = (Pb__RowView *)view;
    row_query_set_buckets(query, buckets);
    const bool ok = snapshot_read(&answer, table->context, row_query_name(query), error);
    g_free(query->gaps);
    table->snapshot->rows = answer.rows;
    if (ok && !snapshot_is_complete(&answer)) {
        snapshot_receiver_abort(table->snapshot, answer.cause);
        return error_set(error, ERROR_RETRY, "the hub has not answered");
    }
    return ok;
}

Pb__BucketSums *row_queries_sum(const KeptTable *table, const Pb__RowView *view, const Buckets *buckets,
                                uint32_t split_bits, GError **error)
{
    RowQuestion question = {table, .query = PB__ROW_QUERY__INIT};

    question.query.split_bits = split_bits;
    const bool ok = ask(&question, view, buckets, error);
    g_autoptr(Pb__BucketSums) sums = question.sums;
    if (ok && (sums == NULL || sums->digest == NULL || sums->n_sums != buckets->count << split_bits)) {
        error_set(error, ERROR_CORRUPT, "the hub's answer lacks the sums of some rows");
        return NULL;
    }
    return ok ? g_steal_pointer(&sums) : NULL;
}

bool row_queries_fetch(const KeptTable *table, const Pb__RowView *view, const Buckets *buckets, RowVisitor visit,
                       void *context, GError **error)
{
    g_autofree Change *change = g_new(Change, 1);

    return ask(&(RowQuestion){table, PB__ROW_QUERY__INIT, NULL, visit, context, change}, view, buckets, error);
}

static bool add_to_sink(void *sink, const Value *row, GError **error)
{
    return ((RowSink *)sink)->add(sink, row, error);
}

bool row_queries_fetch_all(const KeptTable *table, RowSink *sink, GError **error)
{
    const Buckets all = buckets_first(0);

    return row_queries_fetch(table, &(Pb__RowView)PB__ROW_VIEW__INIT, &all, add_to_sink, sink, error);
}

Pb__KeptRows *kept_rows_read(const Record *record, GError **error)
{
    g_autoptr(Pb__KeptRows) kept = record_read_message(record, &pb__kept_rows__descriptor, error);

    if (kept != NULL && kept->digest == NULL) {
        snapshot_unexpected(record, error);
        return NULL;
    }
    return g_steal_pointer(&kept);
}
