#include "capture/unprepare.h"

#include "capture/unprepare_schema.sql.h"
#include "capture/unprepare_unowned.sql.h"
#include "capture/upgrade.h"
#include "postgres/own_schema.h"
#include "postgres/quote.h"
#include "postgres/whereabouts.h"

/* The sessions of a capture that has just been stopped take a moment to end. */
enum {
    CAPTURE_POLLS = 20,
    CAPTURE_POLL_MS = 100
};

static bool read_state(Withdrawal *withdrawal, GError **error)
{
    g_autoptr(PGresult) state =
        database_query(withdrawal->database,
                       "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1), "
                       "EXISTS (SELECT FROM pg_publication WHERE pubname = $1), "
                       "EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') "
                       "AND relname = 'prepared_tables')",
                       PARAMETERS(withdrawal->slot), error);

    if (state != NULL) {
        withdrawal->has_slot = result_bool(state, 0, 0);
        withdrawal->has_publication = result_bool(state, 0, 1);
        withdrawal->has_records = result_bool(state, 0, 2);
    }
    return state != NULL;
}

Withdrawal *withdrawal_plan(const ConfigSource *configured, const Dsn *dsn, const GArray *tables, GError **error)
{
    const char *source = configured->name;
    g_autoptr(Withdrawal) withdrawal = g_new(Withdrawal, 1);

    *withdrawal =
        (Withdrawal){.who = g_strconcat("unprepare ", source, NULL), .latch = latch_new(), .is_whole = tables == NULL};
    Database *database = database_connect(dsn, CONNECT_SQL, withdrawal->who, withdrawal->latch, error);
    withdrawal->database = database;
    withdrawal->slot = database != NULL ? slot_name(database, source, error) : NULL;
    withdrawal->restoration = restoration_new(database, source, withdrawal->slot);
    return withdrawal->slot != NULL && read_state(withdrawal, error) &&
                   (!withdrawal->has_records ||
                    (own_schema_check(database, withdrawal->slot, error) &&
                     restoration_find(&withdrawal->restoration, tables, configured->tables, error))) &&
                   (withdrawal->upgrade = upgrade_sql(database, error)) != NULL
               ? g_steal_pointer(&withdrawal)
               : NULL;
}

void withdrawal_free(Withdrawal *withdrawal)
{
    restoration_clear(&withdrawal->restoration);
    g_clear_pointer(&withdrawal->database, database_close);
    latch_free(withdrawal->latch);
    g_free(withdrawal->upgrade);
    g_free(withdrawal->slot);
    g_free(withdrawal->who);
    g_free(withdrawal);
}

bool withdrawal_knows(const Withdrawal *withdrawal, const TableName *table, bool *is_known, GError **error)
{
    g_autoptr(PGresult) found = database_query(
        withdrawal->database,
        "SELECT FROM pg_namespace n WHERE nspname = $1 AND ($2::name = '' OR EXISTS (SELECT FROM pg_class "
        "WHERE relnamespace = n.oid AND relname = $2))",
        PARAMETERS(table->schema, table->name != NULL ? table->name : ""), error);

    *is_known = PQntuples(found) > 0;
    return found != NULL;
}

GPtrArray *withdrawal_find_strays(const Withdrawal *withdrawal, GError **error)
{
    g_autoptr(PGresult) slots =
        database_query(withdrawal->database,
                       "SELECT format('the slot %s of database %I is still there, and holds WAL', slot_name, database) "
                       "FROM pg_replication_slots WHERE starts_with(slot_name, 'trailhub_') AND NOT active AND "
                       "slot_name <> $1 ORDER BY 1",
                       PARAMETERS(withdrawal->slot), error);
    GPtrArray *lines = slots != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (int row = 0; row < PQntuples(slots); row++) {
        g_ptr_array_add(lines, result_copy(slots, row, 0));
    }
    return lines;
}

bool withdrawal_has_work(const Withdrawal *withdrawal)
{
    return withdrawal->restoration.labels->len > 0 ||
           (withdrawal->is_whole && (withdrawal->has_slot || withdrawal->has_publication));
}

static bool check_owner(const Withdrawal *withdrawal, GError **error)
{
    const Restoration *restoration = &withdrawal->restoration;
    g_autoptr(GString) oids = restoration_oids(restoration, 0, restoration->oids->len);
    g_autoptr(PGresult) unowned =
        database_query(withdrawal->database, UNPREPARE_UNOWNED_SQL, PARAMETERS(withdrawal->slot, oids->str), error);

    if (PQntuples(unowned) == 0) {
        return unowned != NULL;
    }
    error_set(error, ERROR_PROBLEM, "%s belongs to %s, and %s may not change it", PQgetvalue(unowned, 0, 0),
              PQgetvalue(unowned, 0, 1), PQgetvalue(unowned, 0, 2));
    return error_hint(error, "connect as the user that ran `prepare`, or have an administrator run the SQL that "
                             "`trailhub unprepare --dry-run` prints");
}

static char *capture_application(const Withdrawal *withdrawal)
{
    return g_strconcat("trailhub capture ", withdrawal->restoration.source, NULL);
}

/* A capture does not hold the slot at every moment, but it keeps an ordinary session. */
static bool check_no_capture(const Withdrawal *withdrawal, GError **error)
{
    g_autofree char *application = capture_application(withdrawal);

    for (unsigned polls = 0; latch_sleep(withdrawal->latch, polls > 0 ? CAPTURE_POLL_MS : 0, error); polls++) {
        g_autoptr(PGresult) users = database_query(
            withdrawal->database,
            "SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1 AND active UNION ALL "
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = $2 "
            "AND pid NOT IN (SELECT active_pid FROM pg_replication_slots WHERE temporary AND active)",
            PARAMETERS(withdrawal->slot, application), error);
        if (PQntuples(users) == 0) {
            return users != NULL;
        }
        if (polls == CAPTURE_POLLS) {
            error_set(error, ERROR_PROBLEM, "the slot %s is in use (pid %s on the source)", withdrawal->slot,
                      PQgetvalue(users, 0, 0));
            error_hint(error, "stop `trailhub capture %s`, or `trailhub run`, first", withdrawal->restoration.source);
            return error_hint(error, "if its host is gone: SELECT pg_terminate_backend(%s)", PQgetvalue(users, 0, 0));
        }
    }
    return false;
}

bool withdrawal_check(const Withdrawal *withdrawal, GError **error)
{
    return !withdrawal_has_work(withdrawal) ||
           (check_owner(withdrawal, error) && (!withdrawal->is_whole || check_no_capture(withdrawal, error)));
}

/* A load's temporary slot outlives its capture for as long as it waits for an open transaction. */
static char *slots_sql(const Withdrawal *withdrawal)
{
    g_autofree char *application = capture_application(withdrawal);
    GString *sql = g_string_new(NULL);

    g_string_append_printf(
        sql, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '%s';\n",
        withdrawal->slot);
    g_string_append(sql,
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_replication_slots JOIN pg_stat_activity "
                    "ON pid = active_pid\n  WHERE temporary AND database = current_database() AND application_name = ");
    quote_literal(sql, application);
    return g_string_free(g_string_append(sql, ";\n"), FALSE);
}

static char *publication_sql(const Withdrawal *withdrawal)
{
    return g_strdup_printf("DROP PUBLICATION IF EXISTS %s;\n", withdrawal->slot);
}

/* The lock keeps out a `prepare` of another source, whose records would be dropped unseen. */
static char *records_sql(const Withdrawal *withdrawal)
{
    g_autofree char *source = quoted_literal(withdrawal->restoration.source);

    return g_strdup_printf(
        "SELECT pg_advisory_xact_lock('pg_namespace'::regclass::int, 'trailhub'::regnamespace::int);\n"
        "SELECT trailhub.write_records(kind, 'remove', json_agg(r)) FROM (\n"
        "  SELECT kind, key AS source, relation FROM trailhub.records\n"
        "   WHERE coalesce(fields->>'source', key) = %s) AS r GROUP BY kind;\n"
        "DROP FUNCTION IF EXISTS trailhub.%s();\n%s",
        source, withdrawal->slot, UNPREPARE_SCHEMA_SQL);
}

char *withdrawal_script(Withdrawal *withdrawal, GError **error)
{
    const Steps steps = restoration_steps(&withdrawal->restoration);
    g_autofree char *slots = slots_sql(withdrawal);
    g_autofree char *publication = publication_sql(withdrawal);
    g_autofree char *records = records_sql(withdrawal);
    g_autoptr(GString) script = g_string_new(NULL);

    if (withdrawal->upgrade[0] != '\0') {
        steps_script_other(withdrawal->upgrade, script);
    }
    if (withdrawal->is_whole && withdrawal_has_work(withdrawal)) {
        steps_script_bare(slots, script);
        steps_script_other(publication, script);
    }
    if (!steps_script(&steps, script, error)) {
        return NULL;
    }
    if (withdrawal->is_whole && withdrawal->has_records) {
        steps_script_other(records, script);
    }
    return g_string_free(g_steal_pointer(&script), FALSE);
}

bool withdrawal_run(Withdrawal *withdrawal, GError **error)
{
    const Steps steps = restoration_steps(&withdrawal->restoration);
    g_autofree char *slots = slots_sql(withdrawal);
    g_autofree char *publication = publication_sql(withdrawal);
    g_autofree char *records = records_sql(withdrawal);
    Database *database = withdrawal->database;
    const char *who = withdrawal->who;

    if (!upgrade_run(withdrawal->upgrade, database, who, error)) {
        return false;
    }
    if (!withdrawal->is_whole) {
        return steps_take(&steps, database, who, error);
    }
    return database_execute(database, slots, NULL, error) &&
           steps_take_other(publication, "the publication", database, who, error) &&
           steps_take(&steps, database, who, error) &&
           (!withdrawal->has_records || steps_take_other(records, "the schema trailhub", database, who, error));
}
