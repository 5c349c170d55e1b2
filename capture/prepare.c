#include "capture/prepare.h"

#include "base/log.h"
#include "capture/prepare_schema.sql.h"
#include "capture/slot.h"
#include "postgres/own_schema.h"
#include "postgres/quote.h"

/* A commit for each table would take most of the time, so many share one. While it waits for one lock it holds the
 * others, so it hardly waits at all; if that fails, each of its tables gets a transaction of its own. */
enum {
    TABLES_PER_BATCH = 50,
    BATCH_LOCK_MS = 1,
    TABLE_LOCK_MS = 300,
    PAUSE_MS = 700,
    SLOT_PATIENCE_MS = 2000
};

/* What is to be done to one relation. */
typedef struct {
    const char *label;
    const CatalogLeaf *leaf; /* NULL for one that is taken out of the publication */
} Step;

typedef struct {
    const Inspection *inspection;
    const char *who;
    Database *database;
} Preparation;

static GArray *plan_steps(const Inspection *inspection)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(Step));

    for (guint i = 0; i < inspection->state.surplus->len; i++) {
        g_array_append_vals(steps, &(Step){inspection->state.surplus->pdata[i], NULL}, 1);
    }
    for (guint i = 0; i < inspection->tables->len; i++) {
        const GArray *leaves = inspected_table(inspection, i)->table->leaves;
        for (guint k = 0; k < leaves->len; k++) {
            const CatalogLeaf *leaf = &g_array_index(leaves, CatalogLeaf, k);
            if (!leaf_is_prepared(leaf)) {
                g_array_append_vals(steps, &(Step){leaf->label, leaf}, 1);
            }
        }
    }
    return steps;
}

static bool needs_setup(const Inspection *inspection)
{
    return !inspection->state.has_schema || !inspection->state.publishes_everything;
}

static bool needs_slot(const Inspection *inspection)
{
    return !inspection->state.has_slot || inspection->resets;
}

bool prepare_has_work(const Inspection *inspection)
{
    g_autoptr(GArray) steps = plan_steps(inspection);

    return needs_setup(inspection) || steps->len > 0 || needs_slot(inspection);
}

/* Autovacuum gives way only to one who has waited for deadlock_timeout, which is too long for a lock that others queue
 * behind. So `table`, unless it is NULL, is first locked in a way that lets the application's statements pass. */
static GString *begin_transaction(int lock_ms, const char *table)
{
    GString *sql = g_string_new("BEGIN;\n");

    if (table != NULL) {
        g_string_append_printf(sql,
                               "SELECT set_config('lock_timeout', (setting::int + %d)::text, true) FROM pg_settings "
                               "WHERE name = 'deadlock_timeout';\n"
                               "LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE;\n",
                               lock_ms, table);
    }
    g_string_append_printf(sql, "SET LOCAL lock_timeout = %d;\n", lock_ms);
    return sql;
}

static char *end_transaction(GString *sql)
{
    return g_string_free(g_string_append(sql, "COMMIT;\n"), FALSE);
}

static char *setup_sql(const Inspection *inspection)
{
    const SourceState *state = &inspection->state;
    GString *sql = begin_transaction(TABLE_LOCK_MS, NULL);

    if (!state->has_schema) {
        g_autofree char *creation = own_schema_sealed(PREPARE_SCHEMA_SQL);
        g_string_append(sql, creation);
    }
    if (!state->publishes_everything) {
        /* From 18 on, an update fails if the replica identity has a generated column that is not published. */
        g_string_append_printf(sql,
                               "%s PUBLICATION %s %s (publish = 'insert, update, delete, truncate', "
                               "publish_via_partition_root = false%s);\n",
                               state->has_publication ? "ALTER" : "CREATE", inspection->slot,
                               state->has_publication ? "SET" : "WITH",
                               inspection->sends_generated ? ", publish_generated_columns = stored" : "");
    }
    return end_transaction(sql);
}

static void record_identities(GString *sql, const char *source, const Step *steps, guint count)
{
    g_autoptr(GString) relations = g_string_new(NULL);

    for (guint i = 0; i < count; i++) {
        if (steps[i].leaf != NULL) {
            g_string_append(relations, relations->len > 0 ? ", " : "");
            quote_literal(relations, steps[i].label);
            g_string_append(relations, "::regclass");
        }
    }
    if (relations->len > 0) {
        g_string_append(sql, "INSERT INTO trailhub.prepared_tables SELECT ");
        quote_literal(sql, source);
        g_string_append_printf(
            sql,
            ", c.oid, c.relreplident, x.relname\n"
            "  FROM pg_class c LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisreplident\n"
            "  LEFT JOIN pg_class x ON x.oid = i.indexrelid WHERE c.oid IN (%s) ON CONFLICT DO NOTHING;\n",
            relations->str);
    }
}

static void record_own_index(GString *sql, const CatalogLeaf *leaf)
{
    if (leaf->logging.index != NULL && !leaf->logging.index->is_primary) {
        g_string_append(sql, "UPDATE trailhub.prepared_tables SET own_index = ");
        quote_literal(sql, leaf->logging.index->name);
        g_string_append(sql, " WHERE relation = ");
        quote_literal(sql, leaf->label);
        g_string_append(sql, "::regclass;\n");
    }
}

static void append_step(GString *sql, const char *publication, const Step *step)
{
    const CatalogLeaf *leaf = step->leaf;

    if (leaf == NULL) {
        g_string_append_printf(sql, "ALTER PUBLICATION %s DROP TABLE ONLY %s;\n", publication, step->label);
        return;
    }
    if (!leaf->logging.is_in_place) {
        g_autofree char *clause = logging_clause(&leaf->logging);
        g_string_append_printf(sql, "ALTER TABLE ONLY %s REPLICA IDENTITY %s;\n", step->label, clause);
        record_own_index(sql, leaf);
    } else {
        /* Older servers lose the changes of a transaction that is writing while its table is published. */
        g_string_append_printf(sql, "LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE;\n", step->label);
    }
    if (leaf->publication_entry == 0) {
        g_string_append_printf(sql, "ALTER PUBLICATION %s ADD TABLE ONLY %s;\n", publication, step->label);
    }
}

static char *steps_sql(const Inspection *inspection, const Step *steps, guint count)
{
    GString *sql = count > 1 ? begin_transaction(BATCH_LOCK_MS, NULL) : begin_transaction(TABLE_LOCK_MS, steps->label);

    record_identities(sql, inspection->source, steps, count);
    for (guint i = 0; i < count; i++) {
        append_step(sql, inspection->slot, &steps[i]);
    }
    return end_transaction(sql);
}

/* Capture takes the slot again as soon as it can, so this tries until it is first. */
static void append_slot_drop(GString *sql, const char *slot)
{
    g_string_append_printf(
        sql,
        "DO $$ BEGIN LOOP BEGIN\n"
        "  PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '%s';\n"
        "  PERFORM pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '%s';\n"
        "  EXIT;\n"
        "EXCEPTION WHEN object_in_use THEN PERFORM pg_sleep(0.005); END; END LOOP; END $$;\n",
        slot, slot);
}

/* The slot and the note of a reset come in one statement: capture must not start afresh on the old slot. */
static char *slot_sql(const Inspection *inspection)
{
    GString *sql = g_string_new(NULL);

    if (inspection->resets) {
        append_slot_drop(sql, inspection->slot);
    }
    g_string_append(sql, "INSERT INTO trailhub.prepared_slots AS earlier SELECT slot_name, ");
    quote_literal(sql, inspection->source);
    g_string_append_printf(sql,
                           ", lsn, %s\n  FROM pg_create_logical_replication_slot('%s', 'pgoutput'%s)\n"
                           "  ON CONFLICT (slot) DO UPDATE SET lsn = excluded.lsn,\n"
                           "    reset_at = greatest(excluded.reset_at, earlier.reset_at + '1 ms');\n",
                           inspection->resets ? "now()" : "NULL", inspection->slot,
                           inspection->has_failover_slots ? ", failover => true" : "");
    return g_string_free(sql, FALSE);
}

char *prepare_script(const Inspection *inspection)
{
    g_autoptr(GArray) steps = plan_steps(inspection);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);

    if (needs_setup(inspection)) {
        g_ptr_array_add(parts, setup_sql(inspection));
    }
    for (guint i = 0; i < steps->len; i++) {
        g_ptr_array_add(parts, steps_sql(inspection, &g_array_index(steps, Step, i), 1));
    }
    if (needs_slot(inspection)) {
        g_ptr_array_add(parts, slot_sql(inspection));
    }
    /* An administrator's session may well find another user's function before the system's. */
    if (parts->len > 0) {
        g_ptr_array_insert(parts, 0, g_strdup("SET search_path = '';\n"));
    }
    g_ptr_array_add(parts, NULL);
    return g_strjoinv("\n", (char **)parts->pdata);
}

/* Rolls back, and leaves `*is_done` false, if a lock was not to be had. */
static bool try_transaction(Database *database, const char *sql, bool *is_done, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *is_done = database_execute(database, sql, NULL, &failure);
    return *is_done ||
           (database_failed_with(database, LOCK_NOT_AVAILABLE) ? database_execute(database, "ROLLBACK", NULL, error)
                                                               : error_pass(error, &failure));
}

static bool insist(const Preparation *preparation, const char *sql, const char *locked, GError **error)
{
    bool is_done = false;
    bool sound = try_transaction(preparation->database, sql, &is_done, error);

    if (sound && !is_done) {
        log_info(preparation->who, "waits for a lock on %s, which an open transaction holds", locked);
    }
    while (sound && !is_done) {
        sound = latch_sleep(preparation->database->latch, PAUSE_MS, error) &&
                try_transaction(preparation->database, sql, &is_done, error);
    }
    return sound;
}

static bool take_batch(const Preparation *preparation, const Step *steps, guint count, GError **error)
{
    g_autofree char *together = steps_sql(preparation->inspection, steps, count);
    bool is_done = false;
    bool sound = count == 1 || try_transaction(preparation->database, together, &is_done, error);

    for (guint i = 0; sound && !is_done && i < count; i++) {
        g_autofree char *alone = steps_sql(preparation->inspection, &steps[i], 1);
        sound = insist(preparation, alone, steps[i].label, error);
    }
    return sound;
}

/* Making a slot blocks nobody, but waits for every open writer. Each try is longer, and names one that is in the way.
 */
static bool make_slot(const Preparation *preparation, GError **error)
{
    Database *database = preparation->database;
    g_autofree char *sql = slot_sql(preparation->inspection);

    for (int patience_ms = SLOT_PATIENCE_MS;; patience_ms = MIN(patience_ms, INT_MAX / 4) * 2) {
        g_autofree char *limit = g_strdup_printf("SET lock_timeout = %d", patience_ms);
        g_autofree char *writers = NULL;
        g_autofree char *oldest = NULL;
        g_autoptr(GError) failure = NULL;
        if (database_execute(database, limit, NULL, &failure) && database_execute(database, sql, NULL, &failure)) {
            return true;
        }
        if (!database_failed_with(database, LOCK_NOT_AVAILABLE)) {
            error_pass(error, &failure);
            return database_failed_with(database, INSUFFICIENT_PRIVILEGE) && preparation->inspection->resets &&
                   error_hint(error, "if capture connects as another user, stop it first");
        }
        if (!slot_find_writers(database, &writers, &oldest, error)) {
            return false;
        }
        if (oldest != NULL) {
            log_info(preparation->who, "waits for %s", oldest);
        }
    }
}

bool prepare_run(const Inspection *inspection, const Dsn *dsn, GError **error)
{
    g_autofree char *who = g_strconcat("prepare ", inspection->source, NULL);
    g_autofree char *setup = setup_sql(inspection);
    g_autoptr(GArray) steps = plan_steps(inspection);
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Database) database = database_connect(dsn, CONNECT_SQL, who, latch, error);
    const Preparation preparation = {inspection, who, database};
    bool done = database != NULL && (!needs_setup(inspection) || insist(&preparation, setup, "the publication", error));

    for (guint i = 0; done && i < steps->len; i += TABLES_PER_BATCH) {
        done = take_batch(&preparation, &g_array_index(steps, Step, i), MIN(steps->len - i, TABLES_PER_BATCH), error);
    }
    return (done && (!needs_slot(inspection) || make_slot(&preparation, error))) ||
           error_prefix(error, "source %s: ", inspection->source);
}
