#include "capture/prepare/unprepare.h"

#include "capture/prepare/current_identities.sql.h"
#include "capture/prepare/unprepare_actions.sql.h"
#include "capture/prepare/unprepare_schema.sql.h"
#include "capture/prepare/unprepare_tables.sql.h"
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

static void add_name(GString *schemas, GString *names, const TableName *table)
{
    array_add(schemas, table->schema);
    array_add(names, table->name != NULL ? table->name : "");
}

/* Finds the prepared relations that hold rows of `tables`, or all if that is NULL. `entries` has the configuration's
 * ConfigTables: a child with an entry of its own is not part of its parent. */
static bool find_tables(Unprepare *unprepare, const GArray *tables, const GPtrArray *entries, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) entry_schemas = array_new();
    g_autoptr(GString) entry_names = array_new();

    for (guint i = 0; tables != NULL && i < tables->len; i++) {
        add_name(schemas, names, &g_array_index(tables, TableName, i));
    }
    for (guint i = 0; i < entries->len; i++) {
        const ConfigTable *entry = entries->pdata[i];
        add_name(entry_schemas, entry_names, &(TableName){entry->spec.schema, entry->spec.name});
    }
    g_autoptr(PGresult) found =
        database_query(unprepare->database, UNPREPARE_TABLES_SQL,
                       PARAMETERS(unprepare->source, unprepare->slot, schemas->str, names->str,
                                  tables == NULL ? "true" : "false", entry_schemas->str, entry_names->str),
                       error);

    for (int row = 0; row < PQntuples(found); row++) {
        const uint32_t oid = (uint32_t)result_integer(found, row, 0);
        g_array_append_val(unprepare->oids, oid);
        g_ptr_array_add(unprepare->labels, result_copy(found, row, 1));
        g_ptr_array_add(unprepare->notes, NULL);
    }
    return found != NULL;
}

static GString *oids_parameter(const Unprepare *unprepare, guint first, guint count)
{
    GString *oids = array_new();

    for (guint i = first; i < first + count; i++) {
        array_add_number(oids, g_array_index(unprepare->oids, uint32_t, i));
    }
    return oids;
}

/* The columns of unprepare_actions.sql. */
enum {
    IS_PUBLISHED,
    IS_REPLACED,
    IS_OURS,
    EARLIER_CLAUSE,
    LOST_INDEX,
    NEEDED_BY
};

/* Appends the statement, if there is one. Returns a note for the operator, or NULL. */
static char *restore_identity(const PGresult *actions, int row, const char *label, GString *sql)
{
    const char *earlier = PQgetvalue(actions, row, EARLIER_CLAUSE);

    if (!result_bool(actions, row, IS_REPLACED)) {
        return NULL;
    }
    if (!result_bool(actions, row, IS_OURS)) {
        return g_strdup_printf("%s keeps its replica identity, which was changed after `prepare`", label);
    }
    if (!PQgetisnull(actions, row, NEEDED_BY)) {
        return g_strdup_printf("%s keeps its replica identity, which the publication %s needs; it had %s", label,
                               PQgetvalue(actions, row, NEEDED_BY), earlier);
    }
    g_string_append_printf(sql, "ALTER TABLE %s REPLICA IDENTITY %s;\n", label, earlier);
    return PQgetisnull(actions, row, LOST_INDEX)
               ? NULL
               : g_strdup_printf(
                     "%s gets the replica identity %s, because its earlier index %s is gone or can no longer be used",
                     label, earlier, PQgetvalue(actions, row, LOST_INDEX));
}

/* Each step reads the catalog again to see what it has to do. Fills in the notes. */
static bool write_steps(void *context, guint first, guint count, GString *sql, GError **error)
{
    const Unprepare *unprepare = context;
    g_autofree char *query = g_strconcat("WITH ", CURRENT_IDENTITIES_SQL, UNPREPARE_ACTIONS_SQL, NULL);
    g_autoptr(GString) oids = oids_parameter(unprepare, first, count);
    g_autoptr(PGresult) actions =
        database_query(unprepare->database, query, PARAMETERS(unprepare->source, unprepare->slot, oids->str), error);

    for (int row = 0; row < PQntuples(actions); row++) {
        const guint step = first + (guint)row;
        const char *label = unprepare->labels->pdata[step];
        if (!unprepare->is_whole && result_bool(actions, row, IS_PUBLISHED)) {
            g_string_append_printf(sql, "ALTER PUBLICATION %s DROP TABLE ONLY %s;\n", unprepare->slot, label);
        }
        g_free(unprepare->notes->pdata[step]);
        unprepare->notes->pdata[step] = restore_identity(actions, row, label, sql);
    }
    g_autofree char *source = quoted_literal(unprepare->source);
    g_string_append_printf(sql,
                           "SELECT trailhub.write_records('prepared_tables', 'remove', json_agg(r))\n"
                           "  FROM (SELECT %s AS source, unnest('%s'::oid[]) AS relation) AS r;\n",
                           source, oids->str);
    return actions != NULL;
}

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
                                        find_tables(unprepare, tables, source->tables, error))) &&
           (unprepare->upgrade = upgrade_sql(database, error)) != NULL;
}

Unprepare *unprepare_plan(const ConfigSource *source, const Dsn *dsn, const GArray *tables, Latch *latch,
                          GError **error)
{
    g_autoptr(Unprepare) unprepare = g_new(Unprepare, 1);

    *unprepare = (Unprepare){.source = source->name,
                             .who = g_strconcat("unprepare ", source->name, NULL),
                             .latch = latch,
                             .is_whole = tables == NULL,
                             .oids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                             .labels = g_ptr_array_new_with_free_func(g_free),
                             .notes = g_ptr_array_new_with_free_func(g_free)};
    unprepare->database = database_connect(dsn, CONNECT_SQL, unprepare->who, unprepare->latch, error);
    unprepare->slot = unprepare->database != NULL ? slot_name(unprepare->database, source->name, error) : NULL;
    return unprepare->slot != NULL && read_state(unprepare, source, tables, error) ? g_steal_pointer(&unprepare) : NULL;
}

void unprepare_free(Unprepare *unprepare)
{
    g_array_unref(unprepare->oids);
    g_ptr_array_unref(unprepare->labels);
    g_ptr_array_unref(unprepare->notes);
    g_clear_pointer(&unprepare->database, database_close);
    g_free(unprepare->upgrade);
    g_free(unprepare->slot);
    g_free(unprepare->who);
    g_free(unprepare);
}

bool unprepare_knows(const Unprepare *unprepare, const TableName *table, bool *is_known, GError **error)
{
    return result_has_rows(
        database_query(
            unprepare->database,
            "SELECT FROM pg_namespace n WHERE nspname = $1 AND ($2::name = '' OR EXISTS (SELECT FROM pg_class "
            "WHERE relnamespace = n.oid AND relname = $2))",
            PARAMETERS(table->schema, table->name != NULL ? table->name : ""), error),
        is_known);
}

PGresult *unprepare_find_strays(const Unprepare *unprepare, GError **error)
{
    return database_query(
        unprepare->database,
        "SELECT format('the slot %s of database %I is still there, and holds WAL', slot_name, database) "
        "FROM pg_replication_slots WHERE starts_with(slot_name, 'trailhub_') AND NOT active AND "
        "slot_name <> $1 ORDER BY 1",
        PARAMETERS(unprepare->slot), error);
}

bool unprepare_has_work(const Unprepare *unprepare)
{
    return unprepare->labels->len > 0 || (unprepare->is_whole && unprepare->has_slot_or_publication);
}

static bool check_owner(const Unprepare *unprepare, GError **error)
{
    g_autoptr(GString) oids = oids_parameter(unprepare, 0, unprepare->oids->len);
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
    return g_strconcat("trailhub capture ", unprepare->source, NULL);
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
            error_hint(error, "stop `trailhub capture %s`, or `trailhub run`, first", unprepare->source);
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
    g_autofree char *source = quoted_literal(unprepare->source);

    return g_strdup_printf(SCHEMA_LOCK_SQL "SELECT trailhub.write_records(kind, 'remove', json_agg(r)) FROM (\n"
                                           "  SELECT kind, key AS source, relation FROM trailhub.records\n"
                                           "   WHERE coalesce(fields->>'source', key) = %s) AS r GROUP BY kind;\n"
                                           "DROP FUNCTION IF EXISTS trailhub.%s();\n%s",
                           source, unprepare->slot, UNPREPARE_SCHEMA_SQL);
}

bool unprepare_run(Unprepare *unprepare, GString *script, GError **error)
{
    const StepRunner runner = {unprepare->database, unprepare->who, script};
    const bool drops_slot = unprepare->is_whole && (script == NULL || unprepare_has_work(unprepare));
    g_autofree char *slots = slots_sql(unprepare);
    g_autofree char *publication = g_strdup_printf("DROP PUBLICATION IF EXISTS %s;\n", unprepare->slot);
    g_autofree char *records = unprepare->is_whole && unprepare->has_records ? records_sql(unprepare) : g_strdup("");

    return upgrade_run(&runner, unprepare->upgrade, error) &&
           (!drops_slot ||
            (step_run_bare(&runner, slots, error) && step_run(&runner, publication, "the publication", error))) &&
           steps_run_for_tables(&runner, &(TableSteps){unprepare->labels, write_steps, unprepare}, error) &&
           step_run(&runner, records, "the schema trailhub", error);
}

bool unprepare_removed_source(const char *name, const Dsn *dsn, Latch *latch, GError **error)
{
    g_autoptr(GPtrArray) no_tables = g_ptr_array_new();
    const ConfigSource source = {.name = (char *)name, .tables = no_tables};
    g_autoptr(Unprepare) unprepare = unprepare_plan(&source, dsn, NULL, latch, error);
    g_autofree char *slots = unprepare != NULL ? slots_sql(unprepare) : NULL;

    if (unprepare == NULL || !check_no_capture(unprepare, error) ||
        !database_execute(unprepare->database, slots, NULL, error)) {
        return false;
    }
    return (unprepare_check(unprepare, error) && unprepare_run(unprepare, NULL, error)) ||
           error_prefix(error, "its slot is dropped, but not the rest: ");
}
