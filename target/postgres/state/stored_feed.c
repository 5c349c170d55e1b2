#include "target/postgres/state/stored_feed.h"

#include "postgres/admin/trailhub_schema.h"
#include "postgres/client/copy.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/state/feed_history.sql.h"
#include "target/postgres/state/feed_schema.sql.h"

static char *to_base64(GBytes *bytes)
{
    return g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static GBytes *from_base64(const char *text)
{
    gsize length = 0;
    guchar *bytes = g_base64_decode(text, &length);

    return g_bytes_new_take(bytes, length);
}

static bool ensure_tables(Target *target, GError **error)
{
    g_autofree char *creation = trailhub_schema_sealed(FEED_SCHEMA_SQL);
    bool are_missing = false;

    return result_has_rows(pg_query(target, "SELECT WHERE to_regclass('trailhub.feed_tables') IS NULL", NULL, error),
                           &are_missing) &&
           (!are_missing || pg_execute(target, creation, NULL, error) ||
            database_hint_grant(pg_database(target), "CREATE ON SCHEMA trailhub", error));
}

bool stored_feed_read_position(Target *target, GBytes **position, GError **error)
{
    if (!ensure_tables(target, error)) {
        return false;
    }
    g_autoptr(PGresult) row =
        pg_query(target, "SELECT encode(position, 'base64') FROM trailhub.feed_positions WHERE source = $1",
                 PARAMETERS(target->source), error);

    *position = PQntuples(row) > 0 ? from_base64(PQgetvalue(row, 0, 0)) : NULL;
    return row != NULL || database_hint_grant(pg_database(target), STATE_PRIVILEGES, error);
}

typedef struct {
    HistoryVisitor visit;
    void *context;
} HistoryScan;

static bool visit_history_row(void *context, const Value *values, GError **error)
{
    const HistoryScan *scan = context;
    g_autofree char *text = g_strndup(values[0].text, values[0].length);
    g_autoptr(GBytes) history = from_base64(text);

    return scan->visit(scan->context, cursor_over_bytes(history), error);
}

bool stored_feed_read_history(Target *target, HistoryVisitor visit, void *context, GError **error)
{
    g_autofree char *source = quoted_literal(target->source);
    g_autofree char *sql = g_strdup_printf("COPY (SELECT encode(transactions, 'base64') FROM trailhub.feed_history "
                                           "WHERE source = %s ORDER BY total) TO STDOUT",
                                           source);
    Database *database = pg_wait(target, error);

    return database != NULL && copy_read(database, sql, 1, visit_history_row, &(HistoryScan){visit, context}, error);
}

bool stored_feed_write_position(Target *target, GBytes *position, GBytes *history, uint64_t entries, uint64_t kept,
                                GError **error)
{
    g_autofree char *position_text = to_base64(position);
    g_autofree char *history_text = to_base64(history);

    return pg_write(target,
                    "INSERT INTO trailhub.feed_positions VALUES ($1, decode($2, 'base64')) "
                    "ON CONFLICT (source) DO UPDATE SET position = excluded.position",
                    PARAMETERS(target->source, position_text), error) &&
           (entries == 0 ||
            pg_write(target, FEED_HISTORY_SQL,
                     PARAMETERS(target->source, history_text, bigint(entries).text, bigint(kept).text), error));
}

GPtrArray *stored_feed_read_states(Target *target, GError **error)
{
    g_autoptr(PGresult) rows =
        pg_query(target, "SELECT encode(state, 'base64') FROM trailhub.feed_tables WHERE source = $1",
                 PARAMETERS(target->source), error);
    g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func(message_free);

    for (int row = 0; row < PQntuples(rows); row++) {
        g_autoptr(GBytes) packed = from_base64(PQgetvalue(rows, row, 0));
        void *state = message_unpack(&pb__feed_table_state__descriptor, g_bytes_get_data(packed, NULL),
                                     g_bytes_get_size(packed), error);
        if (state == NULL) {
            error_prefix(error, "a row of trailhub.feed_tables is damaged: ");
            return NULL;
        }
        g_ptr_array_add(states, state);
    }
    return rows != NULL ? g_steal_pointer(&states) : NULL;
}

bool stored_feed_write_state(Target *target, const Pb__FeedTableState *state, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(state);
    g_autofree char *text = to_base64(packed);

    return pg_write(target,
                    "INSERT INTO trailhub.feed_tables VALUES ($1, $2, $3, decode($4, 'base64')) "
                    "ON CONFLICT (source, schema_name, table_name) DO UPDATE SET state = excluded.state",
                    PARAMETERS(target->source, state->schema, state->name, text), error);
}

GPtrArray *stored_feed_count_discards(Target *target, GError **error)
{
    g_autoptr(PGresult) rows = pg_query(target,
                                        "SELECT label, count(*), bool_or(state IN ('open', 'overtaken')) "
                                        "FROM trailhub.discards WHERE source = $1 GROUP BY label",
                                        PARAMETERS(target->source), error);
    GPtrArray *counts = rows != NULL ? g_ptr_array_new_with_free_func(message_free) : NULL;

    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__TableDiscards *count = MESSAGE_NEW(table_discards);
        count->table = result_copy(rows, row, 0);
        count->total = (uint64_t)result_integer(rows, row, 1);
        count->is_diverged = result_bool(rows, row, 2);
        g_ptr_array_add(counts, count);
    }
    return counts;
}
