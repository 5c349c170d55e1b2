#include "capture/prepare/prepare.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/check/checks.h"
#include "capture/common/slot.h"
#include "capture/plan/filter_guard_store.h"
#include "capture/prepare/current_identities.sql.h"
#include "capture/prepare/record_identities.sql.h"
#include "capture/prepare/record_own_identities.sql.h"
#include "capture/trailhub_schema/upgrade.h"
#include "postgres/client/quote.h"

enum {
    FIRST_SLOT_TIMEOUT_MS = 2000,
    FAILOVER_SLOTS_SINCE = 170000
};

/* The relations to change. Each is one step. */
typedef struct {
    const char *source;
    const char *publication;
    GPtrArray *labels;
    GPtrArray *leaves; /* a CatalogLeaf for each, or NULL for one that is taken out of the publication */
} TableChanges;

/* A reset copies every table, so the source can send its generated columns from then on. */
static char *generated_sql(const SourceReport *report)
{
    const GeneratedColumns generated = report->state.generated;

    return generated == GENERATED_NOT_PUBLISHED || (generated == GENERATED_IGNORED && report->resets)
               ? publication_generated_sql(report->slot, report->resets ? GENERATED_SENT : GENERATED_IGNORED)
               : g_strdup("");
}

static char *setup_sql(const SourceReport *report)
{
    const SourceState *state = &report->state;
    GString *sql = g_string_new(NULL);

    if (!state->has_schema) {
        g_autofree char *creation = upgrade_creation_sql("", "");
        g_string_append(sql, creation);
    }
    if (!state->publishes_everything) {
        g_string_append_printf(
            sql,
            "%s PUBLICATION %s %s (publish = 'insert, update, delete, truncate', "
            "publish_via_partition_root = false%s);\n",
            state->has_publication ? "ALTER" : "CREATE", report->slot, state->has_publication ? "SET" : "WITH",
            version_sends_generated(report->version_number) ? ", publish_generated_columns = stored" : "");
    }
    return g_string_free(sql, FALSE);
}

/* Returns whether the step alters the table's replica identity. */
static bool append_step(GString *sql, const char *publication, const char *label, const CatalogLeaf *leaf)
{
    if (leaf == NULL) {
        g_string_append_printf(sql, "ALTER PUBLICATION %s DROP TABLE ONLY %s;\n", publication, label);
        return false;
    }
    const bool needs_altering = !leaf->wanted_identity.is_in_place && !leaf->is_chunk;
    if (needs_altering) {
        g_autofree char *clause = replica_identity_clause(&leaf->wanted_identity);
        /* No ONLY: this statement never affects a child, and TimescaleDB refuses the word. */
        g_string_append_printf(sql, "ALTER TABLE %s REPLICA IDENTITY %s;\n", label, clause);
    } else {
        /* Older servers lose the changes of a transaction that is writing while its table is published. */
        g_string_append_printf(sql, "LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE;\n", label);
    }
    if (leaf->publication_entry == 0) {
        g_string_append_printf(sql, "ALTER PUBLICATION %s ADD TABLE ONLY %s;\n", publication, label);
    }
    return needs_altering;
}

static bool write_steps(void *context, guint first, guint count, GString *sql, GError **error G_GNUC_UNUSED)
{
    const TableChanges *tables = context;
    g_autoptr(GString) prepared = array_new();
    g_autoptr(GString) altered = array_new();
    g_autoptr(GString) changes = g_string_new(NULL);

    for (guint i = first; i < first + count; i++) {
        const CatalogLeaf *leaf = tables->leaves->pdata[i];
        if (append_step(changes, tables->publication, tables->labels->pdata[i], leaf)) {
            array_add(altered, tables->labels->pdata[i]);
        }
        if (leaf != NULL) {
            array_add(prepared, leaf->label);
        }
    }
    g_autofree char *source = quoted_literal(tables->source);
    g_autofree char *prepared_sql = quoted_literal(prepared->str);
    g_autofree char *altered_sql = quoted_literal(altered->str);
    if (array_is_empty(prepared)) {
        g_string_append(sql, changes->str);
    } else {
        /* Notes the replica identities before the tables are locked and changed, and stores the records afterwards. */
        g_string_append_printf(sql,
                               "WITH given(source, relations) AS (SELECT %s, %s::regclass[]), %s%s%s"
                               "WITH given(altered) AS (SELECT %s::regclass[]::oid[]), %s%s",
                               source, prepared_sql, CURRENT_IDENTITIES_SQL, RECORD_IDENTITIES_SQL, changes->str,
                               altered_sql, CURRENT_IDENTITIES_SQL, RECORD_OWN_IDENTITIES_SQL);
    }
    return true;
}

bool prepare_leaves(const StepRunner *runner, const char *source, const char *publication, const GPtrArray *surplus,
                    const GPtrArray *leaves, GError **error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    TableChanges tables = {source, publication, labels, changed};

    for (guint i = 0; i < surplus->len; i++) {
        g_ptr_array_add(labels, surplus->pdata[i]);
        g_ptr_array_add(changed, NULL);
    }
    for (guint i = 0; i < leaves->len; i++) {
        const CatalogLeaf *leaf = leaves->pdata[i];
        /* A child of several tables is a leaf of each. */
        if (g_hash_table_add(seen, GUINT_TO_POINTER(leaf->leaf->oid))) {
            g_ptr_array_add(labels, leaf->label);
            g_ptr_array_add(changed, leaves->pdata[i]);
        }
    }
    return steps_run_for_tables(runner, &(TableSteps){labels, write_steps, &tables}, error);
}

/* Records the slot, which stands at the SQL expression `lsn`, and its server (capture/common/upgrade_record.h). */
static char *record_sql(const SourceReport *report, const char *lsn)
{
    const SourceState *state = &report->state;
    g_autofree char *source = quoted_literal(report->source);
    g_autofree char *system = report->system != NULL ? quoted_literal(report->system) : g_strdup("NULL");
    g_autofree char *former = state->server.is_pending ? quoted_literal(state->server.system) : g_strdup("NULL");

    return g_strdup_printf(
        "SELECT trailhub.write_records('prepared_slots', 'set', json_agg(r)) FROM (\n"
        "  SELECT '%s' AS slot, %s AS source, %s AS lsn,\n"
        "    %s AS system, %d AS version, pg_current_xact_id() AS xid, %s AS former_system, %u AS slot_xmin,\n"
        "    (SELECT %s FROM trailhub.prepared_slots WHERE slot = '%s') AS reset_at) AS r;\n",
        report->slot, source, lsn, system, report->version_number / 10000, former, state->kept_slot.xmin,
        report->resets ? "greatest(now(), max(reset_at) + '1 ms')" : "max(reset_at)", report->slot);
}

/* A reset is recorded only after the new slot is made. Otherwise capture could begin a new epoch on the old slot. */
static char *slot_sql(const SourceReport *report)
{
    g_autofree char *record = record_sql(report, "current_setting('trailhub.slot_lsn')");
    GString *sql = g_string_new(NULL);

    if (report->resets || report->state.has_slot) {
        /* Capture reconnects to the slot as soon as it can, so this tries until it gets there first. */
        g_string_append_printf(
            sql,
            "DO $$ BEGIN LOOP BEGIN\n"
            "  PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '%s';\n"
            "  PERFORM pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '%s';\n"
            "  EXIT;\n"
            "EXCEPTION WHEN object_in_use THEN PERFORM pg_sleep(0.005); END; END LOOP; END $$;\n",
            report->slot, report->slot);
    }
    /* The slot gets a statement of its own. If the server meets DDL while it makes a slot, it fails any statement that
     * has a table open. */
    g_string_append_printf(sql,
                           "SELECT set_config('trailhub.slot_lsn', lsn::text, false)\n"
                           "  FROM pg_create_logical_replication_slot('%s', 'pgoutput'%s);\n%s",
                           report->slot, report->version_number >= FAILOVER_SLOTS_SINCE ? ", failover => true" : "",
                           record);
    return g_string_free(sql, FALSE);
}

/* Making a slot blocks nobody, but it waits for every open transaction that has written. Each try waits longer, and the
 * log names one such transaction. */
static bool make_slot(const StepRunner *runner, const SourceReport *report, GError **error)
{
    g_autofree char *sql = slot_sql(report);
    Database *database = runner->database;

    if (runner->script != NULL) {
        return step_run_bare(runner, sql, error);
    }
    for (int timeout_ms = FIRST_SLOT_TIMEOUT_MS;; timeout_ms = MIN(timeout_ms, INT_MAX / 4) * 2) {
        g_autofree char *limit = g_strdup_printf("SET lock_timeout = %d", timeout_ms);
        g_autofree char *writers = NULL;
        g_autofree char *oldest = NULL;
        g_autoptr(GError) failure = NULL;
        if (database_execute(database, limit, NULL, &failure) && database_execute(database, sql, NULL, &failure)) {
            return true;
        }
        if (!database_failed_with(database, LOCK_NOT_AVAILABLE)) {
            error_pass(error, &failure);
            return database_failed_with(database, INSUFFICIENT_PRIVILEGE) && report->resets &&
                   error_hint(error, "if capture connects as another user, stop it first");
        }
        if (!slot_find_writers(database, &writers, &oldest, error)) {
            return false;
        }
        if (oldest != NULL) {
            log_info(runner->who, "waits for %s", oldest);
        }
    }
}

static bool keep_upgraded_slot(const StepRunner *runner, const SourceReport *report, GError **error)
{
    g_autofree char *lsn = g_strdup_printf("'" LSN_FORMAT "'", LSN_ARGUMENTS(report->state.kept_slot.lsn));
    g_autofree char *sql = record_sql(report, lsn);

    return step_run(runner, sql, "trailhub.prepared_slots", error);
}

static bool run_steps(const StepRunner *runner, const SourceReport *report, GError **error)
{
    const bool needs_slot = source_report_needs_slot(report);
    const bool is_upgraded = report->state.server.is_pending;
    g_autofree char *generated = generated_sql(report);
    g_autofree char *setup = setup_sql(report);
    g_autofree char *event_trigger = event_trigger_prepare_sql(report);
    /* Only the first `prepare` stores filter guards. After that, capture and the event trigger do. */
    g_autofree char *filter_guards = needs_slot && !report->resets && !is_upgraded
                                         ? filter_guard_store_seed_sql(report->source, report->resolved)
                                         : g_strdup("");

    /* The application's updates may fail until the first step is done. */
    return step_run(runner, generated, "the publication", error) && upgrade_run(runner, report->upgrade, error) &&
           step_run(runner, setup, "the publication", error) &&
           prepare_leaves(runner, report->source, report->slot, report->state.surplus, report->state.unprepared,
                          error) &&
           step_run(runner, event_trigger, "the event trigger", error) &&
           step_run(runner, filter_guards, "trailhub.claims", error) &&
           (needs_slot ? make_slot(runner, report, error) : !is_upgraded || keep_upgraded_slot(runner, report, error));
}

char *prepare_script(const SourceReport *report, GError **error)
{
    GString *script = g_string_new(NULL);

    return g_string_free(script, !run_steps(&(StepRunner){.script = script}, report, error));
}

bool prepare_run(const SourceReport *report, Latch *latch, GError **error)
{
    g_autofree char *who = g_strconcat("prepare ", report->source, NULL);
    g_autoptr(Database) database = database_connect(report->dsn, CONNECT_SQL, who, latch, error);

    return (database != NULL && run_steps(&(StepRunner){database, who, NULL}, report, error)) ||
           error_prefix(error, "source %s: ", report->source);
}
