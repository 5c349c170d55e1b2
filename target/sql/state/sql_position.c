#include "target/sql/state/sql_position.h"

#include "base/text.h"
#include "plan/load_reason.h"
#include "target/sql/state/sql_state_schema.h"
#include "target/state_errors.h"

#include <inttypes.h>

#define LAST_COMMITS_KEY "last commits"

typedef struct {
    char *spoke; /* NULL if the source has no row */
    int64_t commits;
    Position position;
} StoredPosition;

static bool take_position(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    enum {
        SPOKE,
        COMMITS,
        EPOCH,
        SEQUENCE,
        LSN,
        TIME
    };

    *(StoredPosition *)context = (StoredPosition){sql_value_copy_text(&row[SPOKE]),
                                                  sql_state_integer(&row[COMMITS]),
                                                  {.epoch = (uint64_t)sql_state_integer(&row[EPOCH]),
                                                   .sequence = (uint64_t)sql_state_integer(&row[SEQUENCE]),
                                                   .lsn = (uint64_t)sql_state_integer(&row[LSN]),
                                                   .time_us = sql_state_integer(&row[TIME])}};
    return true;
}

/* Sets `*stored` but for its `spoke`, which must be ours. */
static bool query_position(SqlTarget *target, StoredPosition *stored, bool *exists, GError **error)
{
    static const SqlBinding columns[] = {BIND_TEXT,    BIND_INTEGER, BIND_INTEGER,
                                         BIND_INTEGER, BIND_INTEGER, BIND_INTEGER};
    const bool ok = sql_state_query(
        target,
        SQL_STATEMENT("SELECT COALESCE((SELECT MIN(spoke) FROM trailhub_positions WHERE spoke = '" DETACHED_SPOKE
                      "'), spoke), "
                      "commits, epoch, sequence_number, lsn, committed_us "
                      "FROM trailhub_positions WHERE source = ?",
                      sql_text(target->base.source)),
        &(SqlReader){columns, G_N_ELEMENTS(columns), take_position, stored}, error);
    g_autofree char *spoke = g_steal_pointer(&stored->spoke);

    *exists = spoke != NULL;
    return ok && (spoke == NULL || strcmp(spoke, target->base.options->spoke) == 0 ||
                  state_error_other_spoke(&target->base, spoke, error));
}

bool sql_position_check(SqlTarget *target, GError **error)
{
    bool exists = false;

    return sql_state_schema_find(target, "trailhub_positions", &exists, error) &&
           (!exists || query_position(target, &(StoredPosition){0}, &exists, error));
}

/* The UPDATE waits for any transaction that is changing the row. */
static bool ensure_row(SqlTarget *target, GError **error)
{
    const SqlValue source = sql_text(target->base.source);
    const SqlStatement *update =
        SQL_STATEMENT("UPDATE trailhub_positions SET commits = commits WHERE source = ?", source);
    const SqlStatement *insert = SQL_STATEMENT("INSERT INTO trailhub_positions (source, spoke, commits, epoch, "
                                               "sequence_number, lsn, committed_us) VALUES (?, ?, 0, 0, 0, 0, 0)",
                                               source, sql_text(target->base.options->spoke));
    int64_t found = 0;

    if (!sql_execute(target->connection, update, &found, error)) {
        return sql_state_explain(target, error);
    }
    return found > 0 || sql_state_insert_once(target, insert, error);
}

/* The count of commits when this process last wrote to the target, on any connection. */
static int64_t *last_commits(const SqlTarget *target)
{
    GData **data = &target->base.options->driver_data;

    if (g_datalist_get_data(data, LAST_COMMITS_KEY) == NULL) {
        g_datalist_set_data_full(data, LAST_COMMITS_KEY, g_new0(int64_t, 1), g_free);
    }
    return g_datalist_get_data(data, LAST_COMMITS_KEY);
}

void sql_position_allow_restore(SqlTarget *target)
{
    *last_commits(target) = 0;
}

/* Where DDL commits by itself, a dump is restored one table at a time. A spoke that was running may have written to
 * tables that were restored before the position was. Without a position, all its tables are copied again. */
static bool start_over_if_restored(SqlTarget *target, GError **error)
{
    if (!target->dialect->ddl->commits_by_itself || target->commits >= *last_commits(target) ||
        target->base.position.epoch == 0) {
        return true;
    }
    g_autofree char *tables = g_strconcat("the tables of ", target->base.source, NULL);

    load_reason_log(target->base.who, tables, PB__LOAD_REASON__TARGET_RESTORED, NULL);
    return sql_position_commit(target, &(Position){0}, NULL, error);
}

bool sql_position_read(SqlTarget *target, GError **error)
{
    StoredPosition stored = {0};
    bool exists = false;

    if (!sql_state_schema_create(target, error) || !ensure_row(target, error) ||
        !query_position(target, &stored, &exists, error)) {
        return false;
    }
    target->base.position = stored.position;
    target->commits = stored.commits;
    return exists ? start_over_if_restored(target, error) : state_error_deleted(error);
}

/* As the StateDialect's `time_parameter` takes it. The times come from other hosts, and so may be out of range. */
static char *time_text(int64_t time_us)
{
    const int64_t last_us = INT64_C(253402300799) * G_USEC_PER_SEC; /* the end of the year 9999 */
    const int64_t valid_us = CLAMP(time_us, 0, last_us);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(valid_us / G_USEC_PER_SEC);
    g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%d %H:%M:%S");

    return g_strdup_printf("%s.%06d", seconds, (int)(valid_us % G_USEC_PER_SEC));
}

/* The lock on the position keeps anyone else from inserting the row meanwhile. */
static bool write_heartbeat(SqlTarget *target, const Heartbeat *heartbeat, GError **error)
{
    const char *time = target->dialect->state->time_parameter;
    const char *now = target->dialect->state->now;
    g_autofree char *update = g_strdup_printf("UPDATE trailhub_heartbeat SET committed_at = %s, captured_at = %s, "
                                              "routed_at = %s, applied_at = %s WHERE source = ?",
                                              time, time, time, now);
    g_autofree char *insert = g_strdup_printf("INSERT INTO trailhub_heartbeat (committed_at, captured_at, routed_at, "
                                              "applied_at, source) VALUES (%s, %s, %s, %s, ?)",
                                              time, time, time, now);
    g_autofree char *committed = time_text(heartbeat->committed_us);
    g_autofree char *captured = time_text(heartbeat->mark.captured_us);
    g_autofree char *routed = time_text(heartbeat->mark.routed_us);
    SqlStatement *statement =
        SQL_STATEMENT(update, sql_text(committed), sql_text(captured), sql_text(routed), sql_text(target->base.source));
    int64_t found = 0;

    if (!sql_state_write(target, statement, &found, error)) {
        return false;
    }
    statement->sql = insert;
    return found > 0 || sql_state_write(target, statement, NULL, error);
}

/* The count also tells commits apart that leave the position where it is, such as those of a load. It starts again
 * when the row is deleted or restored, so the position is compared too. */
static bool move_position(SqlTarget *target, const Position *to, GError **error)
{
    const Position *from = &target->base.position;
    const SqlStatement *update = SQL_STATEMENT(
        "UPDATE trailhub_positions SET commits = commits + 1, epoch = ?, sequence_number = ?, lsn = ?, "
        "committed_us = ? WHERE source = ? AND spoke = ? AND commits = ? AND epoch = ? AND sequence_number = ?",
        sql_state_unsigned(to->epoch), sql_state_unsigned(to->sequence), sql_state_unsigned(to->lsn),
        sql_integer(to->time_us), sql_text(target->base.source), sql_text(target->base.options->spoke),
        sql_integer(target->commits), sql_state_unsigned(from->epoch), sql_state_unsigned(from->sequence));
    int64_t found = 0;

    return sql_state_write(target, update, &found, error) && (found == 1 || state_error_moved(error));
}

bool sql_position_commit(SqlTarget *target, const Position *position, const Heartbeat *heartbeat, GError **error)
{
    const bool was_in_transaction = target->base.in_transaction;

    if (!move_position(target, position, error) ||
        (heartbeat != NULL && heartbeat->committed_us != 0 && !write_heartbeat(target, heartbeat, error))) {
        return false;
    }
    if (!sql_commit(target->connection, error)) {
        return error_prefix(error, "the commit of " LSN_FORMAT " failed: ", LSN_ARGUMENTS(position->lsn));
    }
    target->base.in_transaction = was_in_transaction;
    target->base.position = *position;
    *last_commits(target) = ++target->commits;
    return true;
}

static bool set_origin(Target *base, uint64_t hub, const Pb__Cut *cut, GError **error)
{
    SqlTarget *target = sql_target(base);
    g_autofree char *own_hub = g_strdup_printf("%016" PRIx64, hub);
    g_autofree char *origin = g_strdup_printf("%016" PRIx64, cut->database);
    const SqlValue source = sql_text(base->source);
    const SqlStatement *compare = SQL_STATEMENT("SELECT CASE WHEN hub = ? AND origin = ? THEN 1 ELSE 0 END "
                                                "FROM trailhub_positions WHERE source = ?",
                                                sql_text(own_hub), sql_text(origin), source);
    /* If two spokes start together, the second UPDATE sees what the first has stored. */
    const SqlStatement *claim = SQL_STATEMENT(
        "UPDATE trailhub_positions SET hub = ?, origin = ? WHERE source = ? AND (hub IS NULL OR hub = ? OR origin = ?)",
        sql_text(own_hub), sql_text(origin), source, sql_text(own_hub), sql_text(origin));
    int64_t is_stored = -1;
    int64_t found = 0;

    if (!sql_query_integer(target->connection, compare, &is_stored, error) ||
        (is_stored == 0 && !sql_execute(target->connection, claim, &found, error))) {
        return sql_state_explain(target, error);
    }
    return is_stored < 0 ? state_error_deleted(error)
                         : is_stored > 0 || found > 0 || state_error_other_origin(base, error);
}

/* A source is always PostgreSQL. So these targets are never one, and no rows can come back from them. */

static bool is_a_source(Target *target G_GNUC_UNUSED, bool *answer, GError **error G_GNUC_UNUSED)
{
    *answer = false;
    return true;
}

static bool is_source_of(Target *target, const Pb__Cut *cut G_GNUC_UNUSED, bool *answer, GError **error)
{
    return is_a_source(target, answer, error);
}

static GPtrArray *find_cycles(Target *target G_GNUC_UNUSED, const Pb__Plan *plan G_GNUC_UNUSED,
                              GError **error G_GNUC_UNUSED)
{
    return g_ptr_array_new();
}

static bool set_upstreams(Target *target G_GNUC_UNUSED, const Pb__Plan *plan G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    return true;
}

const OriginDriver SQL_ORIGIN = {
    .is_a_source = is_a_source,
    .is_source_of = is_source_of,
    .set_origin = set_origin,
    .find_cycles = find_cycles,
    .set_upstreams = set_upstreams,
};
