#include "capture/prepare/unprepare.h"

#include "capture/prepare/unprepare_schema.sql.h"
#include "capture/prepare/unprepare_unowned.sql.h"
#include "capture/trailhub_schema/upgrade.h"
#include "postgres/admin/database_identity.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/client/quote.h"

/* The sessions of a capture that has just been stopped take a moment to end. */
enum {
    CAPTURE_POLLS = 20,
    CAPTURE_POLL_MS = 100
};

static bool read_state(Unprepare *unprepare, const ConfigSource *source, const GArray *tables, GError **error)
{
    Database *database = unprepare->database;
    g_autoptr(PGresult) state = database_query(database,
                                               "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1), "
                                               "EXISTS (SELECT FROM pg_publication WHERE pubname = $1), "
                                               "EXISTS (SELECT FROM pg_class WHERE relnamespace = "
                                               "to_regnamespace('trailhub') AND relname = 'prepared_tables')",
                                               PARAMETERS(unprepare->slot), error);

    if (state == NULL) {
        return false;
    }
    unprepare->has_slot_or_publication = result_bool(state, 0, 0) || result_bool(state, 0, 1);
    unprepare->has_records = result_bool(state, 0, 2);
    return (!unprepare->has_records || (trailhub_schema_check(database, unprepare->slot, error) &&
                                        identity_restore_find(&unprepare->restore, tables, source->tables, error))) &&
           (unprepare->upgrade = upgrade_sql(database, error)) != NULL;
}

Unprepare *unprepare_plan(const ConfigSource *source, const Dsn *dsn, const GArray *tables, GError **error)
{
    g_autoptr(Unprepare) unprepare = g_new(Unprepare, 1);

    *unprepare = (Unprepare){g_strconcat("unprepare ", source->name, NULL), latch_new(), .is_whole = tables == NULL};
    unprepare->database = database_connect(dsn, CONNECT_SQL, unprepare->who, unprepare->latch, error);
    unprepare->slot = unprepare->database != NULL ? slot_name(unprepare->database, source->name, error) : NULL;
    unprepare->restore = identity_restore_new(unprepare->database, source->name, unprepare->slot);
    return unprepare->slot != NULL && read_state(unprepare, source, tables, error) ? g_steal_pointer(&unprepare) : NULL;
}

void unprepare_free(Unprepare *unprepare)
{
    identity_restore_clear(&unprepare->restore);
    g_clear_pointer(&unprepare->database, database_close);
    latch_free(unprepare->latch);
    g_free(unprepare->upgrade);
    g_free(unprepare->slot);
    g_free(unprepare->who);
    g_free(unprepare);
}

bool unprepare_knows(const Unprepare *unprepare, const TableName *table, bool *is_known, GError **error)
{
    g_autoptr(PGresult) found = database_query(
        unprepare->database,
        "SELECT FROM pg_namespace n WHERE nspname = $1 AND ($2::name = '' OR EXISTS (SELECT FROM pg_class "
        "WHERE relnamespace = n.oid AND relname = $2))",
        PARAMETERS(table->schema, table->name != NULL ? table->name : ""), error);

    *is_known = PQntuples(found) > 0;
    return found != NULL;
}

GPtrArray *unprepare_find_strays(const Unprepare *unprepare, GError **error)
{
    g_autoptr(PGresult) slots =
        database_query(unprepare->database,
                       "SELECT format('the slot %s of database %I is still there, and holds WAL', slot_name, database) "
                       "FROM pg_replication_slots WHERE starts_with(slot_name, 'trailhub_') AND NOT active AND "
                       "slot_name <> $1 ORDER BY 1",
                       PARAMETERS(unprepare->slot), error);
    GPtrArray *lines = slots != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (int row = 0; row < PQntuples(slots); row++) {
        g_ptr_array_add(lines, result_copy(slots, row, 0));
    }
    return lines;
}

bool unprepare_has_work(const Unprepare *unprepare)
{
    return unprepare->restore.labels->len > 0 || (unprepare->is_whole && unprepare->has_slot_or_publication);
}

static bool check_owner(const Unprepare *unprepare, GError **error)
{
    g_autoptr(GString) oids = identity_restore_oids(&unprepare->restore, 0, unprepare->restore.oids->len);
    g_autoptr(PGresult) unowned =
        database_query(unprepare->database, UNPREPARE_UNOWNED_SQL, PARAMETERS(unprepare->slot, oids->str), error);

    if (PQntuples(unowned) == 0) {
        return unowned != NULL;
    }
    error_set(error, ERROR_PROBLEM, "%s belongs to %s, and %s may not change it", PQgetvalue(unowned, 0, 0),
              PQgetvalue(unowned, 0, 1), PQgetvalue(unowned, 0, 2));
    return error_hint(error, "connect as the user that ran `prepare`, or have an administrator run the SQL that "
                             "`trailhub unprepare --dry-run` prints");
}

static char *capture_application(const Unprepare *unprepare)
{
    return g_strconcat("trailhub capture ", unprepare->restore.source, NULL);
}

/* A capture does not hold the slot all the time, but it always has an ordinary session. */
static bool check_no_capture(const Unprepare *unprepare, GError **error)
{
    g_autofree char *application = capture_application(unprepare);

    for (unsigned polls = 0; latch_sleep(unprepare->latch, polls > 0 ? CAPTURE_POLL_MS : 0, error); polls++) {
        g_autoptr(PGresult) users = database_query(
            unprepare->database,
            "SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1 AND active UNION ALL "
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = $2 "
            "AND pid NOT IN (SELECT active_pid FROM pg_replication_slots WHERE temporary AND active)",
            PARAMETERS(unprepare->slot, application), error);
        if (PQntuples(users) == 0) {
            return users != NULL;
        }
        if (polls == CAPTURE_POLLS) {
            error_set(error, ERROR_PROBLEM, "the slot %s is in use (pid %s on the source)", unprepare->slot,
                      PQgetvalue(users, 0, 0));
            error_hint(error, "stop `trailhub capture %s`, or `trailhub run`, first", unprepare->restore.source);
            return error_hint(error, "if its host is gone: SELECT pg_terminate_backend(%s)", PQgetvalue(users, 0, 0));
        }
    }
    return false;
}

bool unprepare_check(const Unprepare *unprepare, GError **error)
{
    return !unprepare_has_work(unprepare) ||
           (check_owner(unprepare, error) && (!unprepare->is_whole || check_no_capture(unprepare, error)));
}

/* Also ends the session of a snapshot's temporary slot. That remains after its capture has ended, for as long as it
 * waits for an open transaction. */
static char *slots_sql(const Unprepare *unprepare)
{
    g_autofree char *name = capture_application(unprepare);
    g_autofree char *application = quoted_literal(name);

    return g_strdup_printf(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '%s';\n"
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_replication_slots JOIN pg_stat_activity ON pid = active_pid\n"
        "  WHERE temporary AND database = current_database() AND application_name = %s;\n",
        unprepare->slot, application);
}

/* The lock keeps out a `prepare` of another source, whose new records would be dropped with the schema. */
static char *records_sql(const Unprepare *unprepare)
{
    g_autofree char *source = quoted_literal(unprepare->restore.source);

    return g_strdup_printf(SCHEMA_LOCK_SQL "SELECT trailhub.write_records(kind, 'remove', json_agg(r)) FROM (\n"
                                           "  SELECT kind, key AS source, relation FROM trailhub.records\n"
                                           "   WHERE coalesce(fields->>'source', key) = %s) AS r GROUP BY kind;\n"
                                           "DROP FUNCTION IF EXISTS trailhub.%s();\n%s",
                           source, unprepare->slot, UNPREPARE_SCHEMA_SQL);
}

static bool run_steps(Unprepare *unprepare, GString *script, GError **error)
{
    const StepRunner runner = {unprepare->database, unprepare->who, script};
    const bool drops_slot = unprepare->is_whole && (script == NULL || unprepare_has_work(unprepare));
    g_autofree char *slots = slots_sql(unprepare);
    g_autofree char *publication = g_strdup_printf("DROP PUBLICATION IF EXISTS %s;\n", unprepare->slot);
    g_autofree char *records = unprepare->is_whole && unprepare->has_records ? records_sql(unprepare) : g_strdup("");

    return upgrade_run(&runner, unprepare->upgrade, error) &&
           (!drops_slot ||
            (step_run_bare(&runner, slots, error) && step_run(&runner, publication, "the publication", error))) &&
           identity_restore_run(&runner, &unprepare->restore, error) &&
           step_run(&runner, records, "the schema trailhub", error);
}

char *unprepare_script(Unprepare *unprepare, GError **error)
{
    GString *script = g_string_new(NULL);

    return g_string_free(script, !run_steps(unprepare, script, error));
}

bool unprepare_run(Unprepare *unprepare, GError **error)
{
    return run_steps(unprepare, NULL, error);
}
