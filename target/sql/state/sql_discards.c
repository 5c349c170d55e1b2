#include "target/sql/state/sql_discards.h"

#include "base/text.h"
#include "proto/message.h"
#include "target/sql/state/sql_state_schema.h"
#include "target/sql/state/sql_table_states.h"

#include <inttypes.h>

#define IF_SHORT(column) "CASE WHEN LENGTH(" column ") <= 20000 THEN " column " END"

enum {
    LIST_LENGTH = 200 /* of an IN list; Oracle allows 1000 */
};

static bool write_discards(Target *target, const SqlStatement *statement, GError **error)
{
    return sql_table_states_update_discards(sql_target(target), error) &&
           sql_state_write(sql_target(target), statement, NULL, error);
}

/* The condition for our discards that `request` lists, or for all. It takes the source as its parameter. */
static char *requested(const Pb__AgentRequest *request)
{
    GString *sql = g_string_new("source = ?");

    for (size_t i = 0; i < request->n_ids; i++) {
        const char *lead = i == 0 ? " AND (id IN (" : i % LIST_LENGTH == 0 ? ") OR id IN (" : ", ";
        g_string_append_printf(sql, "%s%" PRId64, lead, request->ids[i]);
    }
    return g_string_free(g_string_append(sql, request->n_ids > 0 ? "))" : ""), FALSE);
}

static bool add_discard(Target *target, const NewDiscard *discard, GError **error)
{
    /* Oracle wants the large objects last. */
    static const SqlBinding bindings[] = {BIND_TEXT,      BIND_TEXT,      BIND_TEXT,      BIND_TEXT,    BIND_INTEGER,
                                          BIND_INTEGER,   BIND_INTEGER,   BIND_INTEGER,   BIND_INTEGER, BIND_LONG_TEXT,
                                          BIND_LONG_TEXT, BIND_LONG_TEXT, BIND_LONG_BYTES};
    const Pb__Table *table = discard->table;
    g_autofree char *label = sql_state_escape_name(table->label);
    g_autofree char *sql =
        g_strdup_printf("INSERT INTO trailhub_discards (discarded_at, state, source, label, operation, error_code, "
                        "lsn, column_hash, load_hash, old_key, new_key, cause, old_row, new_row, trail_record) "
                        "VALUES (%s, 'open', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        sql_target(target)->dialect->state->now);
    SqlStatement *insert = SQL_STATEMENT(
        sql, sql_text(target->source), sql_text(label), sql_text(discard->operation), sql_text(discard->sqlstate),
        sql_state_unsigned(discard->lsn), sql_state_unsigned(table->column_hash), sql_state_unsigned(table->load_hash),
        sql_state_unsigned(discard->old_key), sql_state_unsigned(discard->new_key), sql_text(discard->cause),
        sql_text(discard->old_row), sql_text(discard->new_row), sql_bytes(discard->record, discard->record_bytes));

    insert->bindings = bindings;
    return write_discards(target, insert, error);
}

/* A list that is too short repeats its last key, so that two prepared statements serve all lengths. */
static bool overtake_by_key(Target *target, const char *column, const GArray *keys, int64_t before, GError **error)
{
    const guint length = keys->len <= 2 ? 2 : LIST_LENGTH;
    g_autoptr(GString) sql = g_string_new(NULL);
    SqlValue values[1 + LIST_LENGTH] = {sql_integer(before)};
    bool ok = true;

    /* The LOWER() and the sum keep the database from reading all open discards through another index. */
    g_string_printf(sql, CLOSE_AS("'overtaken'") " WHERE LOWER(state) = 'open' AND id + 0 < ? AND %s IN (?", column);
    for (guint i = 1; i < length; i++) {
        g_string_append(sql, ", ?");
    }
    g_string_append_c(sql, ')');
    for (guint first = 0; ok && first < keys->len; first += length) {
        for (guint i = 0; i < length; i++) {
            values[1 + i] = sql_state_unsigned(g_array_index(keys, uint64_t, MIN(first + i, keys->len - 1)));
        }
        ok = write_discards(target, &(SqlStatement){.sql = sql->str, .values = values, .parameter_count = 1 + length},
                            error);
    }
    return ok;
}

static bool overtake_rows(Target *target, const GArray *keys, int64_t before, GError **error)
{
    return overtake_by_key(target, "old_key", keys, before, error) &&
           overtake_by_key(target, "new_key", keys, before, error);
}

static bool overtake_table(Target *target, const char *label, GError **error)
{
    g_autofree char *escaped = sql_state_escape_name(label);

    return write_discards(target,
                          SQL_STATEMENT(CLOSE_AS("'overtaken'") " WHERE source = ? AND state = 'open' AND label = ?",
                                        sql_text(target->source), sql_text(escaped)),
                          error);
}

static bool set_state(Target *target, int64_t id, DiscardState state, const char *sqlstate, const char *cause,
                      GError **error)
{
    static const SqlBinding bindings[] = {BIND_TEXT, BIND_LONG_TEXT, BIND_INTEGER};
    const SqlStatement *close = SQL_STATEMENT(
        CLOSE_AS("?") " WHERE id = ?", sql_text(state == DISCARD_RETRIED ? "retried" : "overtaken"), sql_integer(id));
    SqlStatement *keep_open = SQL_STATEMENT("UPDATE trailhub_discards SET error_code = ?, cause = ? WHERE id = ?",
                                            sql_text(sqlstate), sql_text(cause), sql_integer(id));

    keep_open->bindings = bindings;
    return write_discards(target, state == DISCARD_OPEN ? keep_open : close, error);
}

static bool take_open_discard(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    const bool has_record = row[OPEN_DISCARD_RECORD].kind >= SQL_VALUE_TEXT;

    *(OpenDiscard *)context = (OpenDiscard){
        sql_state_integer(&row[OPEN_DISCARD_ID]),
        sql_state_unescape_name(&row[OPEN_DISCARD_LABEL]),
        (uint64_t)sql_state_integer(&row[OPEN_DISCARD_LSN]),
        (uint64_t)sql_state_integer(&row[OPEN_DISCARD_COLUMN_HASH]),
        (uint64_t)sql_state_integer(&row[OPEN_DISCARD_LOAD_HASH]),
        has_record ? g_bytes_new(row[OPEN_DISCARD_RECORD].bytes, row[OPEN_DISCARD_RECORD].length) : g_bytes_new("", 0)};
    return true;
}

static bool next_open(Target *target, const Pb__AgentRequest *request, OpenDiscard *discard, GError **error)
{
    static const SqlBinding columns[] = {BIND_INTEGER, BIND_TEXT,    BIND_INTEGER,
                                         BIND_INTEGER, BIND_INTEGER, BIND_LONG_BYTES};
    g_autofree char *condition = requested(request);
    g_autofree char *sql =
        g_strdup_printf("SELECT id, label, lsn, column_hash, load_hash, trail_record FROM trailhub_discards WHERE id = "
                        "(SELECT MIN(id) FROM trailhub_discards WHERE %s AND state = 'open' AND id > ?)",
                        condition);

    return sql_table_states_update_discards(sql_target(target), error) &&
           sql_state_query(sql_target(target), SQL_STATEMENT(sql, sql_text(target->source), sql_integer(discard->id)),
                           &(SqlReader){columns, G_N_ELEMENTS(columns), take_open_discard, discard}, error);
}

/* `condition` takes the source as its parameter. */
static bool count_discards(Target *target, const char *condition, uint64_t *count, GError **error)
{
    g_autofree char *sql = g_strconcat("SELECT COUNT(*) FROM trailhub_discards WHERE ", condition, NULL);
    int64_t found = 0;
    const bool ok =
        sql_query_integer(sql_target(target)->connection, SQL_STATEMENT(sql, sql_text(target->source)), &found, error);

    *count = (uint64_t)found;
    return ok || sql_state_explain(sql_target(target), error);
}

static bool count_overtaken(Target *target, const Pb__AgentRequest *request, uint64_t *count, GError **error)
{
    g_autofree char *chosen = requested(request);
    g_autofree char *condition = g_strconcat(chosen, " AND state = 'overtaken'", NULL);

    return sql_table_states_update_discards(sql_target(target), error) &&
           count_discards(target, condition, count, error);
}

static bool take_listed_discard(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    enum {
        ID,
        LABEL,
        OPERATION,
        LSN,
        TIME,
        SQLSTATE,
        STATE,
        CAUSE,
        OLD_ROW,
        NEW_ROW
    };
    Pb__Reply *reply = context;
    Pb__Discard *discard = MESSAGE_NEW(discard);
    const uint64_t lsn = (uint64_t)sql_state_integer(&row[LSN]);

    discard->id = sql_state_integer(&row[ID]);
    discard->table = sql_state_unescape_name(&row[LABEL]);
    discard->operation = sql_value_copy_text(&row[OPERATION]);
    discard->position = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(lsn));
    discard->time = sql_value_copy_text(&row[TIME]);
    discard->sqlstate = sql_value_copy_text(&row[SQLSTATE]);
    discard->state = sql_value_copy_text(&row[STATE]);
    discard->cause = sql_value_copy_text(&row[CAUSE]);
    discard->old_row = sql_value_copy_text(&row[OLD_ROW]);
    discard->new_row = sql_value_copy_text(&row[NEW_ROW]);
    MESSAGE_APPEND(reply, discards, discard);
    return true;
}

/* It runs on a connection of its own, which has no table states. */
static bool list_discards(Target *target, const Pb__AgentRequest *request, unsigned limit, Pb__Reply *reply,
                          GError **error)
{
    static const SqlBinding columns[] = {BIND_INTEGER, BIND_TEXT, BIND_TEXT,      BIND_INTEGER,   BIND_TEXT,
                                         BIND_TEXT,    BIND_TEXT, BIND_LONG_TEXT, BIND_LONG_TEXT, BIND_LONG_TEXT};
    const StateDialect *dialect = sql_target(target)->dialect->state;
    g_autofree char *condition = requested(request);
    g_autofree char *sql = g_strdup_printf(
        "SELECT id, label, operation, lsn, %s, error_code, state, cause, %s, %s FROM trailhub_discards "
        "WHERE %s%s ORDER BY id %s%u%s",
        dialect->discard_time, IF_SHORT("old_row"), IF_SHORT("new_row"), condition,
        request->n_ids == 0 ? " AND " IS_UNSETTLED : "", dialect->before_limit, limit, dialect->after_limit);

    return sql_state_query(sql_target(target), SQL_STATEMENT(sql, sql_text(target->source)),
                           &(SqlReader){columns, G_N_ELEMENTS(columns), take_listed_discard, reply}, error) &&
           count_discards(target, "source = ? AND " IS_UNSETTLED, &reply->unsettled, error) &&
           count_discards(target, "source = ? AND state = 'open'", &reply->open, error);
}

const DiscardDriver SQL_DISCARDS = {
    .add = add_discard,
    .overtake_rows = overtake_rows,
    .overtake_table = overtake_table,
    .set_state = set_state,
    .next_open = next_open,
    .count_overtaken = count_overtaken,
    .list = list_discards,
};
