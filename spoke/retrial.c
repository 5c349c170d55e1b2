#include "spoke/retrial.h"

#include "postgres/quote.h"
#include "proto/spec.h"

#define CHOSEN "FROM trailhub.discards WHERE source = $1 AND ($2::int8[] = '{}' OR id = ANY ($2))"

typedef struct {
    Roster *roster;
    Ledger *ledger;
    Applier *applier;
    Discarder *discarder;
    GHashTable *tables; /* as from tables_by_label() */
    const char *ids;
    Pb__Reply *reply;
    Change change;
} Retrial;

enum {
    ID,
    LABEL,
    LSN,
    SHAPE,
    LINEAGE,
    RECORD
};

static bool find_target(const Retrial *retrial, const PGresult *row, Record *record, const Target **target,
                        GError **error)
{
    const int64_t index = index_in(retrial->tables, PQgetvalue(row, 0, LABEL));
    const Pb__Table *table = index >= 0 ? retrial->roster->cut->plan->tables[index] : NULL;

    if (table == NULL || retrial->roster->entries[index].state != TABLE_LIVE ||
        table->shape != (uint64_t)result_integer(row, 0, SHAPE) ||
        table->lineage != (uint64_t)result_integer(row, 0, LINEAGE) ||
        (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE)) {
        return true;
    }
    record->table = (uint32_t)index;
    *target = roster_need_target(retrial->roster, record->table, error);
    return *target != NULL;
}

static bool set_state(const Retrial *retrial, const char *id, const char *state, GError **error)
{
    return pipeline_execute(retrial->ledger->pipeline, "UPDATE trailhub.discards SET state = $2 WHERE id = $1",
                            PARAMETERS(id, state), error);
}

/* `incoming` has no target if the change can no longer be applied. */
static bool apply(Retrial *retrial, const char *id, const Incoming *incoming, GError **error)
{
    Database *database = retrial->ledger->database;
    g_autoptr(GError) refusal = NULL;

    if (incoming->target == NULL) {
        retrial->reply->overtaken++;
        return set_state(retrial, id, "overtaken", error);
    }
    if (!record_read_change(incoming->record, incoming->target->table, &retrial->change, error) ||
        !applier_try(retrial->applier, incoming, incoming->record->kind, &retrial->change, &refusal, error)) {
        return false;
    }
    if (refusal == NULL) {
        retrial->reply->retried++;
        return set_state(retrial, id, "retried", error) && discarder_overtake(retrial->discarder, incoming, id, error);
    }
    g_autofree char *sqlstate = g_strdup(database->sqlstate);
    g_autofree char *cause = discard_cause(database, refusal->message);
    retrial->reply->open++;
    return applier_undo(retrial->applier, error) &&
           pipeline_execute(retrial->ledger->pipeline,
                            "UPDATE trailhub.discards SET sqlstate = $2, cause = $3 WHERE id = $1",
                            PARAMETERS(id, sqlstate, cause), error);
}

static bool take_row(Retrial *retrial, const PGresult *row, GError **error)
{
    gsize length = 0;
    guchar *decoded = g_base64_decode(PQgetvalue(row, 0, RECORD), &length);
    g_autoptr(GBytes) bytes = g_bytes_new_take(decoded, length);
    Cursor cursor = cursor_over_bytes(bytes);
    Record record;
    Incoming incoming = {NULL, &record, bytes, &(Position){.lsn = result_lsn(row, 0, LSN)}, false};

    return record_read(&cursor, &record, error) && find_target(retrial, row, &record, &incoming.target, error) &&
           apply(retrial, PQgetvalue(row, 0, ID), &incoming, error);
}

/* One at a time, since a change may be of any size. */
static bool walk(Retrial *retrial, GError **error)
{
    for (Bigint after = bigint(0);;) {
        Database *database = pipeline_drain(retrial->ledger->pipeline, error);
        g_autoptr(PGresult) row =
            database == NULL
                ? NULL
                : database_query_often(database,
                                       "SELECT id, label, lsn, shape, lineage, encode(record, 'base64') " CHOSEN
                                       " AND state || '' = 'open' AND id > $3 ORDER BY id LIMIT 1",
                                       PARAMETERS(retrial->ledger->source, retrial->ids, after.text), error);
        if (PQntuples(row) == 0) {
            return row != NULL;
        }
        after = bigint((uint64_t)result_integer(row, 0, ID));
        if (!take_row(retrial, row, error)) {
            return false;
        }
    }
}

bool retrial_run(Roster *roster, Applier *applier, Discarder *discarder, const Pb__Inquiry *inquiry, Pb__Reply *reply,
                 GError **error)
{
    g_autofree Retrial *retrial = g_new0(Retrial, 1);
    g_autoptr(GHashTable) tables = tables_by_label(roster->cut->plan);
    g_autoptr(GString) ids = array_new();

    for (size_t i = 0; i < inquiry->n_ids; i++) {
        array_add(ids, bigint((uint64_t)inquiry->ids[i]).text);
    }
    retrial->roster = roster;
    retrial->ledger = roster->ledger;
    retrial->applier = applier;
    retrial->discarder = discarder;
    retrial->tables = tables;
    retrial->ids = ids->str;
    retrial->reply = reply;

    g_autoptr(PGresult) overtaken =
        ledger_begin(roster->ledger, error)
            ? ledger_query(roster->ledger, "SELECT count(*) " CHOSEN " AND state = 'overtaken'",
                           PARAMETERS(roster->ledger->source, ids->str), error)
            : NULL;
    reply->overtaken = overtaken != NULL ? (uint64_t)result_integer(overtaken, 0, 0) : 0;
    return overtaken != NULL && walk(retrial, error) && ledger_commit_in_place(roster->ledger, error);
}
