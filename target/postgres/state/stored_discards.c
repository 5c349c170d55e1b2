#include "target/postgres/state/stored_discards.h"

#include "base/text.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/state/stored_discards.sql.h"

#define REQUESTED "FROM trailhub.discards WHERE source = $1 AND ($2::int8[] = '{}' OR id = ANY ($2))"
#define OVERTAKE "UPDATE trailhub.discards SET state = 'overtaken' WHERE state = 'open' AND "

/* A database in another encoding may lack some of the characters. */
static char *storable(const Target *target, const char *text)
{
    return strcmp(database_encoding(pg_database(target)), "UTF8") == 0 ? g_strdup(text) : g_str_to_ascii(text, "C");
}

static GString *requested_ids(const Pb__AgentRequest *request)
{
    GString *ids = array_new();

    for (size_t i = 0; i < request->n_ids; i++) {
        array_add(ids, bigint((uint64_t)request->ids[i]).text);
    }
    return ids;
}

static bool add_discard(Target *target, const NewDiscard *discard, GError **error)
{
    const Pb__Table *table = discard->table;
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(discard->lsn));
    g_autofree char *cause = storable(target, discard->cause);
    g_autofree char *record = g_base64_encode(discard->record, discard->record_bytes);
    const Bigint hashes[] = {bigint(table->column_hash), bigint(table->load_hash), bigint(discard->old_key),
                             bigint(discard->new_key)};
    const char *const values[] = {target->source, table->label,     discard->operation, lsn,    discard->sqlstate,
                                  cause,          discard->old_row, discard->new_row,   record, hashes[0].text,
                                  hashes[1].text, hashes[2].text,   hashes[3].text};
    const Statement insert = {
        .sql = "INSERT INTO trailhub.discards (source, label, operation, lsn, sqlstate, cause, old_row, new_row, "
               "record, shape, lineage, old_key, new_key) "
               "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, decode($9, 'base64'), $10, $11, $12, $13)",
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = "INSERT into trailhub.discards",
    };

    return pg_send(target, &insert, error);
}

static bool overtake_rows(Target *target, const GArray *keys, int64_t before, GError **error)
{
    g_autoptr(GString) list = array_new();
    const Bigint id = bigint((uint64_t)before);

    for (guint i = 0; i < keys->len; i++) {
        array_add(list, bigint(g_array_index(keys, uint64_t, i)).text);
    }
    return pg_write(target, OVERTAKE "old_key = ANY ($1) AND id + 0 < $2", PARAMETERS(list->str, id.text), error) &&
           pg_write(target, OVERTAKE "new_key = ANY ($1) AND id + 0 < $2", PARAMETERS(list->str, id.text), error);
}

static bool overtake_table(Target *target, const char *label, GError **error)
{
    return pg_write(target, OVERTAKE "label = $1", PARAMETERS(label), error);
}

static bool set_state(Target *target, int64_t id, DiscardState state, const char *sqlstate, const char *cause,
                      GError **error)
{
    const Bigint number = bigint((uint64_t)id);

    if (state != DISCARD_OPEN) {
        return pg_write(target, "UPDATE trailhub.discards SET state = $2 WHERE id = $1",
                        PARAMETERS(number.text, state == DISCARD_RETRIED ? "retried" : "overtaken"), error);
    }
    g_autofree char *text = storable(target, cause);
    return pg_write(target, "UPDATE trailhub.discards SET sqlstate = $2, cause = $3 WHERE id = $1",
                    PARAMETERS(number.text, sqlstate, text), error);
}

static bool next_open(Target *target, const Pb__AgentRequest *request, OpenDiscard *discard, GError **error)
{
    static const char sql[] = "SELECT id, label, lsn, shape, lineage, encode(record, 'base64') " REQUESTED
                              " AND state || '' = 'open' AND id > $3 ORDER BY id LIMIT 1";
    g_autoptr(GString) ids = requested_ids(request);
    const Bigint after = bigint((uint64_t)discard->id);
    Database *database = pg_wait(target, error);
    g_autoptr(PGresult) row =
        database != NULL
            ? database_query_prepared(database, sql, PARAMETERS(target->source, ids->str, after.text), error)
            : NULL;
    gsize length = 0;

    if (PQntuples(row) > 0) {
        guchar *record = g_base64_decode(PQgetvalue(row, 0, OPEN_DISCARD_RECORD), &length);
        *discard = (OpenDiscard){result_integer(row, 0, OPEN_DISCARD_ID),
                                 result_copy(row, 0, OPEN_DISCARD_LABEL),
                                 result_lsn(row, 0, OPEN_DISCARD_LSN),
                                 (uint64_t)result_integer(row, 0, OPEN_DISCARD_COLUMN_HASH),
                                 (uint64_t)result_integer(row, 0, OPEN_DISCARD_LOAD_HASH),
                                 g_bytes_new_take(record, length)};
    }
    return row != NULL;
}

static bool count_overtaken(Target *target, const Pb__AgentRequest *request, uint64_t *count, GError **error)
{
    g_autoptr(GString) ids = requested_ids(request);
    g_autoptr(PGresult) row = pg_query(target, "SELECT count(*) " REQUESTED " AND state = 'overtaken'",
                                       PARAMETERS(target->source, ids->str), error);

    *count = row != NULL ? (uint64_t)result_integer(row, 0, 0) : 0;
    return row != NULL;
}

static bool list_discards(Target *target, const Pb__AgentRequest *request, unsigned limit, Pb__Reply *reply,
                          GError **error)
{
    enum {
        ID,
        LABEL,
        OPERATION,
        LSN,
        TIME,
        SQLSTATE,
        CAUSE,
        STATE,
        OLD_ROW,
        NEW_ROW,
        UNSETTLED,
        OPEN
    };
    g_autoptr(GString) ids = requested_ids(request);
    g_autoptr(PGresult) rows =
        pg_query(target, STORED_DISCARDS_SQL, PARAMETERS(target->source, ids->str, bigint(limit).text), error);

    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Discard *discard = MESSAGE_NEW(discard);
        discard->id = result_integer(rows, row, ID);
        discard->table = result_copy(rows, row, LABEL);
        discard->operation = result_copy(rows, row, OPERATION);
        discard->position = result_copy(rows, row, LSN);
        discard->time = result_copy(rows, row, TIME);
        discard->sqlstate = result_copy(rows, row, SQLSTATE);
        discard->cause = result_copy(rows, row, CAUSE);
        discard->state = result_copy(rows, row, STATE);
        discard->old_row = result_copy(rows, row, OLD_ROW);
        discard->new_row = result_copy(rows, row, NEW_ROW);
        MESSAGE_APPEND(reply, discards, discard);
        reply->unsettled = (uint64_t)result_integer(rows, row, UNSETTLED);
        reply->open = (uint64_t)result_integer(rows, row, OPEN);
    }
    return rows != NULL;
}

const DiscardDriver POSTGRES_DISCARDS = {
    .add = add_discard,
    .overtake_rows = overtake_rows,
    .overtake_table = overtake_table,
    .set_state = set_state,
    .next_open = next_open,
    .count_overtaken = count_overtaken,
    .list = list_discards,
};
