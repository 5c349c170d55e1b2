#include "capture/prepare.h"

#include "base/log.h"
#include "capture/prepare_checks.h"
#include "capture/prepare_schema.sql.h"
#include "capture/slot.h"
#include "postgres/quote.h"

enum {
    TABLE_LOCK_MS = 300,
    PAUSE_MS = 700,
    SLOT_PATIENCE_MS = 2000
};

typedef struct {
    char *sql;
    char *table; /* that it locks, or NULL */
} Step;

struct Preparation {
    char *source;
    char *who;
    Latch *latch;
    Database *database;
    char *slot;
    size_t table_count;
    GArray *steps;
    char *slot_sql; /* NULL if the slot is there */
};

static void step_clear(void *data)
{
    Step *step = data;

    g_free(step->sql);
    g_free(step->table);
}

static void add_step(Preparation *preparation, const char *sql, const char *table)
{
    const Step step = {g_strdup_printf("BEGIN;\nSET LOCAL lock_timeout = %d;\n%sCOMMIT;\n", TABLE_LOCK_MS, sql),
                       g_strdup(table)};
    g_array_append_val(preparation->steps, step);
}

static void plan_publication(Preparation *preparation, const SourceState *state)
{
    g_autoptr(GString) sql = g_string_new(state->has_schema ? "" : PREPARE_SCHEMA_SQL);

    if (!state->publishes_everything) {
        /* From 18 on, an update fails if the replica identity has a generated column that is not published. */
        g_string_append_printf(
            sql, "%s PUBLICATION %s %s (publish = 'insert, update, delete, truncate'%s);\n",
            state->has_publication ? "ALTER" : "CREATE", preparation->slot, state->has_publication ? "SET" : "WITH",
            database_sends_generated(preparation->database) ? ", publish_generated_columns = stored" : "");
    }
    if (sql->len > 0) {
        add_step(preparation, sql->str, NULL);
    }
}

/* Unpublishes what is no longer listed, or is published only in part. `kept` lists the entries that stay. */
static bool plan_removals(Preparation *preparation, const char *kept, GError **error)
{
    g_autoptr(PGresult) surplus =
        database_query(preparation->database,
                       "SELECT prrelid::regclass FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid "
                       "WHERE p.pubname = $1 AND r.oid <> ALL ($2::oid[]) ORDER BY 1",
                       PARAMETERS(preparation->slot, kept), error);

    for (int row = 0; row < PQntuples(surplus); row++) {
        const char *label = PQgetvalue(surplus, row, 0);
        g_autofree char *sql = g_strdup_printf("ALTER PUBLICATION %s DROP TABLE ONLY %s;\n", preparation->slot, label);
        add_step(preparation, sql, label);
    }
    return surplus != NULL;
}

static void plan_leaf(Preparation *preparation, const CatalogLeaf *leaf)
{
    const bool alters = !leaf->logging.is_in_place;
    g_autoptr(GString) sql = g_string_new("INSERT INTO trailhub.prepared_tables SELECT ");

    if (!alters && leaf->publication_entry != 0) {
        return;
    }
    quote_literal(sql, preparation->source);
    g_string_append(sql, ", c.oid, c.relreplident, x.relname\n  FROM pg_class c LEFT JOIN pg_index i ON i.indrelid = "
                         "c.oid AND i.indisreplident\n  LEFT JOIN pg_class x ON x.oid = i.indexrelid WHERE c.oid = ");
    quote_literal(sql, leaf->label);
    g_string_append(sql, "::regclass ON CONFLICT DO NOTHING;\n");
    if (alters) {
        g_autofree char *clause = logging_clause(&leaf->logging);
        g_string_append_printf(sql, "ALTER TABLE ONLY %s REPLICA IDENTITY %s;\n", leaf->label, clause);
    } else {
        /* Older servers lose the changes of a transaction that is writing while its table is published. */
        g_string_append_printf(sql, "LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE;\n", leaf->label);
    }
    if (leaf->publication_entry == 0) {
        g_string_append_printf(sql, "ALTER PUBLICATION %s ADD TABLE ONLY %s;\n", preparation->slot, leaf->label);
    }
    add_step(preparation, sql->str, leaf->label);
}

static bool plan_tables(Preparation *preparation, const GPtrArray *tables, GError **error)
{
    g_autoptr(GString) kept = array_new();

    for (guint i = 0; i < tables->len; i++) {
        const GArray *leaves = ((CatalogTable *)tables->pdata[i])->leaves;
        for (guint k = 0; k < leaves->len; k++) {
            array_add_number(kept, g_array_index(leaves, CatalogLeaf, k).publication_entry);
        }
    }
    if (!plan_removals(preparation, kept->str, error)) {
        return false;
    }
    for (guint i = 0; i < tables->len; i++) {
        const CatalogTable *table = tables->pdata[i];
        for (guint k = 0; k < table->leaves->len; k++) {
            plan_leaf(preparation, &g_array_index(table->leaves, CatalogLeaf, k));
        }
    }
    preparation->table_count = tables->len;
    return true;
}

static char *plan_slot(const Preparation *preparation)
{
    GString *sql = g_string_new("INSERT INTO trailhub.prepared_slots SELECT slot_name, ");

    quote_literal(sql, preparation->source);
    g_string_append_printf(sql,
                           ", lsn\n  FROM pg_create_logical_replication_slot('%s', 'pgoutput')\n"
                           "  ON CONFLICT (slot) DO UPDATE SET lsn = excluded.lsn;\n",
                           preparation->slot);
    return g_string_free(sql, FALSE);
}

static bool plan_steps(Preparation *preparation, const Dsn *dsn, const Pb__Spec *spec, SourceState *state,
                       GError **error)
{
    Database *database = preparation->database;

    if (!prepare_check_server(database, dsn, preparation->slot, state, error)) {
        return error_prefix(error, "source %s: ", preparation->source);
    }
    g_autoptr(Survey) survey = survey_take(&(SurveyInput){database, database, spec, preparation->slot, NULL}, error);
    if (survey == NULL || !prepare_check_tables(survey, state, error) ||
        !prepare_check_publications(database, survey, preparation->slot, error)) {
        return false;
    }
    plan_publication(preparation, state);
    preparation->slot_sql = state->has_slot ? NULL : plan_slot(preparation);
    return plan_tables(preparation, survey->tables, error);
}

Preparation *preparation_new(const char *source, const Dsn *dsn, const Pb__Spec *spec, GError **error)
{
    g_autoptr(Preparation) preparation = g_new0(Preparation, 1);
    SourceState state = {0};

    preparation->source = g_strdup(source);
    preparation->who = g_strconcat("prepare ", source, NULL);
    preparation->latch = latch_new();
    preparation->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    g_array_set_clear_func(preparation->steps, step_clear);
    preparation->database = database_connect(dsn, CONNECT_SQL, preparation->who, preparation->latch, error);
    preparation->slot = preparation->database != NULL ? slot_name(preparation->database, source, error) : NULL;
    const bool planned = preparation->slot != NULL && plan_steps(preparation, dsn, spec, &state, error);
    g_free(state.user);
    if (preparation->slot == NULL) {
        error_prefix(error, "source %s: ", source);
    }
    return planned ? g_steal_pointer(&preparation) : NULL;
}

void preparation_free(Preparation *preparation)
{
    g_clear_pointer(&preparation->database, database_close);
    g_array_unref(preparation->steps);
    latch_free(preparation->latch);
    g_free(preparation->slot_sql);
    g_free(preparation->slot);
    g_free(preparation->who);
    g_free(preparation->source);
    g_free(preparation);
}

size_t preparation_table_count(const Preparation *preparation)
{
    return preparation->table_count;
}

char *preparation_script(const Preparation *preparation)
{
    GString *script = g_string_new(NULL);

    for (guint i = 0; i < preparation->steps->len; i++) {
        g_string_append_printf(script, "%s\n", g_array_index(preparation->steps, Step, i).sql);
    }
    g_string_append(script, preparation->slot_sql != NULL ? preparation->slot_sql : "");
    return g_string_free(script, FALSE);
}

static bool take_step(Preparation *preparation, const Step *step, GError **error)
{
    Database *database = preparation->database;

    for (bool is_first_try = true;; is_first_try = false) {
        g_autoptr(GError) failure = NULL;
        if (database_execute(database, step->sql, NULL, &failure)) {
            return true;
        }
        if (!database_failed_with(database, LOCK_NOT_AVAILABLE)) {
            return error_pass(error, &failure);
        }
        if (is_first_try) {
            log_info(preparation->who, "waits for a lock on %s, which an open transaction holds",
                     step->table != NULL ? step->table : "the publication");
        }
        if (!database_execute(database, "ROLLBACK", NULL, error) || !latch_sleep(preparation->latch, PAUSE_MS, error)) {
            return false;
        }
    }
}

/* Making a slot blocks nobody, but waits for every open writer. Each try is longer, and names one that is in the way.
 */
static bool make_slot(Preparation *preparation, GError **error)
{
    Database *database = preparation->database;

    for (int patience_ms = SLOT_PATIENCE_MS;; patience_ms = MIN(patience_ms, INT_MAX / 4) * 2) {
        g_autofree char *limit = g_strdup_printf("SET lock_timeout = %d", patience_ms);
        g_autofree char *writers = NULL;
        g_autofree char *oldest = NULL;
        g_autoptr(GError) failure = NULL;
        if (database_execute(database, limit, NULL, &failure) &&
            database_execute(database, preparation->slot_sql, NULL, &failure)) {
            return true;
        }
        if (!database_failed_with(database, LOCK_NOT_AVAILABLE)) {
            return error_pass(error, &failure);
        }
        if (!slot_find_writers(database, &writers, &oldest, error)) {
            return false;
        }
        if (oldest != NULL) {
            log_info(preparation->who, "waits for %s", oldest);
        }
    }
}

bool preparation_run(Preparation *preparation, GError **error)
{
    bool done = true;

    for (guint i = 0; done && i < preparation->steps->len; i++) {
        done = take_step(preparation, &g_array_index(preparation->steps, Step, i), error);
    }
    return (done && (preparation->slot_sql == NULL || make_slot(preparation, error))) ||
           error_prefix(error, "source %s: ", preparation->source);
}
