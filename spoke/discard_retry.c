#include "spoke/discard_retry.h"

#include "plan/spec.h"
#include "postgres/client/quote.h"

#define CHOSEN "FROM trailhub.discards WHERE source = $1 AND ($2::int8[] = '{}' OR id = ANY ($2))"

typedef struct {
    TableStates *states;
    Target *target;
    Applier *applier;
    Discarder *discarder;
    GHashTable *tables; /* as from tables_by_label() */
    const char *ids;
    Pb__Reply *reply;
    Change change;
} DiscardRetry;

enum {
    ID,
    LABEL,
    LSN,
    SHAPE,
    LINEAGE,
    RECORD
};

static bool find_target(const DiscardRetry *job, const PGresult *row, Record *record, const PgRelation **relation,
                        GError **error)
{
    const int64_t index = index_in(job->tables, PQgetvalue(row, 0, LABEL));
    const Pb__Table *table = index >= 0 ? job->states->cut->plan->tables[index] : NULL;

    if (table == NULL || job->states->entries[index].state != TABLE_LIVE ||
        table->column_hash != (uint64_t)result_integer(row, 0, SHAPE) ||
        table->load_hash != (uint64_t)result_integer(row, 0, LINEAGE) ||
        (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE)) {
        return true;
    }
    record->table = (uint32_t)index;
    *relation = table_states_need_target(job->states, record->table, error);
    return *relation != NULL;
}

static bool set_state(const DiscardRetry *job, const char *id, const char *state, GError **error)
{
    return pipeline_execute(job->target->pipeline, "UPDATE trailhub.discards SET state = $2 WHERE id = $1",
                            PARAMETERS(id, state), error);
}

/* `incoming` has no target if the change can no longer be applied. */
static bool apply(DiscardRetry *job, const char *id, const Incoming *incoming, GError **error)
{
    Database *database = job->target->database;
    g_autoptr(GError) refusal = NULL;

    if (incoming->relation == NULL) {
        job->reply->overtaken++;
        return set_state(job, id, "overtaken", error);
    }
    if (!record_read_change(incoming->record, incoming->relation->table, &job->change, error) ||
        !applier_try(job->applier, incoming, incoming->record->kind, &job->change, &refusal, error)) {
        return false;
    }
    if (refusal == NULL) {
        job->reply->retried++;
        return set_state(job, id, "retried", error) && discarder_overtake(job->discarder, incoming, id, error);
    }
    g_autofree char *sqlstate = g_strdup(database->sqlstate);
    g_autofree char *cause = discard_cause(database, refusal->message);
    job->reply->open++;
    return applier_undo(job->applier, error) &&
           pipeline_execute(job->target->pipeline,
                            "UPDATE trailhub.discards SET sqlstate = $2, cause = $3 WHERE id = $1",
                            PARAMETERS(id, sqlstate, cause), error);
}

static bool take_row(DiscardRetry *job, const PGresult *row, GError **error)
{
    gsize length = 0;
    guchar *decoded = g_base64_decode(PQgetvalue(row, 0, RECORD), &length);
    g_autoptr(GBytes) bytes = g_bytes_new_take(decoded, length);
    Cursor cursor = cursor_over_bytes(bytes);
    Record record;
    Incoming incoming = {NULL, &record, bytes, &(Position){.lsn = result_lsn(row, 0, LSN)}, false};

    return record_read(&cursor, &record, error) && find_target(job, row, &record, &incoming.relation, error) &&
           apply(job, PQgetvalue(row, 0, ID), &incoming, error);
}

/* One at a time, since a change may be of any size. */
static bool walk(DiscardRetry *job, GError **error)
{
    for (Bigint after = bigint(0);;) {
        Database *database = pipeline_drain(job->target->pipeline, error);
        g_autoptr(PGresult) row =
            database == NULL
                ? NULL
                : database_query_often(database,
                                       "SELECT id, label, lsn, shape, lineage, encode(record, 'base64') " CHOSEN
                                       " AND state || '' = 'open' AND id > $3 ORDER BY id LIMIT 1",
                                       PARAMETERS(job->target->source, job->ids, after.text), error);
        if (PQntuples(row) == 0) {
            return row != NULL;
        }
        after = bigint((uint64_t)result_integer(row, 0, ID));
        if (!take_row(job, row, error)) {
            return false;
        }
    }
}

bool discard_retry_run(TableStates *states, Applier *applier, Discarder *discarder, const Pb__AgentRequest *inquiry,
                       Pb__Reply *reply, GError **error)
{
    g_autofree DiscardRetry *job = g_new0(DiscardRetry, 1);
    g_autoptr(GHashTable) tables = tables_by_label(states->cut->plan);
    g_autoptr(GString) ids = array_new();

    for (size_t i = 0; i < inquiry->n_ids; i++) {
        array_add(ids, bigint((uint64_t)inquiry->ids[i]).text);
    }
    job->states = states;
    job->target = states->target;
    job->applier = applier;
    job->discarder = discarder;
    job->tables = tables;
    job->ids = ids->str;
    job->reply = reply;

    g_autoptr(PGresult) overtaken = pg_begin(states->target, error)
                                        ? pg_query(states->target, "SELECT count(*) " CHOSEN " AND state = 'overtaken'",
                                                   PARAMETERS(states->target->source, ids->str), error)
                                        : NULL;
    reply->overtaken = overtaken != NULL ? (uint64_t)result_integer(overtaken, 0, 0) : 0;
    return overtaken != NULL && walk(job, error) && target_commit_in_place(states->target, error);
}
