#include "capture/ddl/catalog_probe.h"

#include "base/clock.h"
#include "capture/common/visibility.h"
#include "capture/ddl/catalog_probe.sql.h"
#include "capture/ddl/partial_change.h"
#include "capture/event_trigger/trigger_versions.sql.h"
#include "postgres/catalog/catalog.h"
#include "postgres/catalog/leaves.sql.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

enum {
    /* Each commit to a table with an enum needs a later reading of the labels. One reading serves many commits. */
    LABELS_PAUSE_MS = 10,
    UNSEEN_PAUSE_MS = 2
};

struct CatalogProbe {
    const CaptureContext *capture;
    Latch *latch;
    Database *database;
    GHashTable *last_seen; /* from a table's OID to the highest attnum that its rows have had */
    GHashTable *labels;    /* the version of each in the database */
    uint64_t labels_version;
    char *labels_digest;
    char *labels_snapshot; /* in which they were read */
    int64_t labels_read_ms;
};

CatalogProbe *catalog_probe_new(const CaptureContext *capture, Latch *latch)
{
    const CatalogProbe probe = {capture, latch, .last_seen = g_hash_table_new(NULL, NULL),
                                .labels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};

    return g_memdup2(&probe, sizeof probe);
}

void catalog_probe_free(CatalogProbe *probe)
{
    g_clear_pointer(&probe->database, database_close);
    g_hash_table_unref(probe->last_seen);
    g_hash_table_unref(probe->labels);
    g_free(probe->labels_digest);
    g_free(probe->labels_snapshot);
    g_free(probe);
}

Database *catalog_probe_connect(CatalogProbe *probe, GError **error)
{
    if (probe->database == NULL) {
        probe->database = database_connect(probe->capture->dsn, CONNECT_SQL, probe->capture->who, probe->latch, error);
    }
    return probe->database;
}

void catalog_probe_replan(CatalogProbe *probe)
{
    g_clear_pointer(&probe->labels_snapshot, g_free);
}

/* A commit is in the log before other sessions see it, so this repeats the query until it sees `xid`. The column `flag`
 * says whether that matters, and the next column has the query's snapshot. */
static Rows *ask_after(CatalogProbe *probe, uint32_t xid, const char *sql, const char *const *parameters, int flag,
                       GError **error)
{
    for (bool ok = catalog_probe_connect(probe, error) != NULL; ok;
         ok = latch_sleep(probe->latch, UNSEEN_PAUSE_MS, error)) {
        g_autoptr(Rows) rows = rows_from_result(database_query_prepared(probe->database, sql, parameters, error));

        if (rows_count(rows) == 0 || !rows_bool(rows, 0, flag) || snapshot_sees(rows_text(rows, 0, flag + 1), xid)) {
            return g_steal_pointer(&rows);
        }
    }
    return NULL;
}

/* Of catalog_probe.sql. */
enum {
    ATTNUM,
    NAME,
    VERSION,
    FILE_NUMBER,
    PATH,
    MAY_BE_CHANGING,
    SNAPSHOT,
    COLUMN_COUNT
};

static bool has_planned_columns(const Pb__Table *table, const Rows *rows)
{
    uint64_t attributes = 0;

    for (int row = 0; row < rows_count(rows) && !rows_is_null(rows, row, ATTNUM); row++) {
        attributes = catalog_hash_column_version(attributes, rows_text(rows, row, VERSION));
    }
    return attributes == table->on_source->attributes;
}

bool catalog_probe_read_version(Database *database, const Pb__Table *table, int64_t *version, GError **error)
{
    const Bigint oid = bigint(table->oid);
    g_autofree char *sql = g_strdup_printf("SELECT a.*, c.xmin FROM pg_class c LEFT JOIN (%s) AS a ON true "
                                           "WHERE c.oid = $1 AND c.oid = to_regclass($3) ORDER BY attnum",
                                           CATALOG_PROBE_SQL);
    g_autoptr(Rows) rows =
        rows_from_result(database_query(database, sql, PARAMETERS(oid.text, oid.text, table->label), error));

    *version = has_planned_columns(table, rows) ? rows_integer(rows, 0, COLUMN_COUNT) : 0;
    return rows != NULL;
}

static bool is_guarded(const Pb__Table *table)
{
    return table->routing->n_excluded > 0 || table->n_map > 0;
}

/* `rows` are those of catalog_probe.sql. */
static bool compare_columns(CatalogProbe *probe, const ProbedChange *change, const Pb__Leaf *leaf, const Rows *rows,
                            ProbeAnswer *answer, GError **error)
{
    const bool is_current = has_planned_columns(change->table, rows);
    g_autoptr(LeafLayout) layout = NULL;

    if (is_current && answer->reason == PB__LOAD_REASON__NO_LOAD && !change->table->on_source->is_ahead) {
        return true;
    }
    void *oid = GUINT_TO_POINTER(change->table->oid);
    uint32_t last_seen = GPOINTER_TO_UINT(g_hash_table_lookup(probe->last_seen, oid));
    if (!leaf_layout_read(probe->database, change->table, leaf, change->columns, &last_seen, &layout, error)) {
        return false;
    }
    g_hash_table_insert(probe->last_seen, oid, GUINT_TO_POINTER(last_seen));
    const bool is_rewritten =
        !is_current && (rows_count(rows) == 0 || leaf->file != rows_integer(rows, 0, FILE_NUMBER));
    if (layout != NULL && !is_rewritten && (is_current ? layout->can_convert : layout->is_as_planned)) {
        *answer = (ProbeAnswer){.layout = g_steal_pointer(&layout)};
        return true;
    }
    answer->is_table_outdated = layout != NULL && !is_rewritten && !is_current && change->plan->log_oid == 0;
    if (answer->reason == PB__LOAD_REASON__NO_LOAD) {
        answer->reason = is_rewritten ? PB__LOAD_REASON__REWRITTEN : PB__LOAD_REASON__COLUMN_RENAMED;
    }
    return true;
}

/* A partition can rename its columns while it is detached. */
static bool check_attachment(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, const Pb__Leaf *leaf,
                             const char *path, Pb__LoadReason *reason, GError **error)
{
    g_autofree char *root = g_strdup_printf("{%u}", table->oid);
    g_autoptr(Rows) rows = rows_from_result(
        database_query_prepared(probe->database, LEAVES_SQL, PARAMETERS(root, plan->publication, path), error));

    *reason = PB__LOAD_REASON__LEAF_REMOVED;
    for (int row = 0; row < rows_count(rows); row++) {
        Pb__Leaf *present = catalog_leaf_from(rows, row);

        *reason = present->oid == leaf->oid && present->history == leaf->history ? PB__LOAD_REASON__NO_LOAD : *reason;
        message_free(present);
    }
    return rows != NULL;
}

static bool read_label_versions(CatalogProbe *probe, GError **error)
{
    g_autoptr(Rows) rows =
        rows_from_result(database_query(probe->database, "SELECT oid, xmin FROM pg_enum", NULL, error));

    probe->labels_version++;
    g_hash_table_remove_all(probe->labels);
    for (int row = 0; row < rows_count(rows); row++) {
        const uint64_t version = label_version(rows_integer(rows, row, 0), rows_integer(rows, row, 1));
        g_hash_table_add(probe->labels, g_memdup2(&version, sizeof version));
    }
    return rows != NULL;
}

static bool read_labels(CatalogProbe *probe, uint32_t xid, GError **error)
{
    if (snapshot_sees(probe->labels_snapshot, xid)) {
        return true;
    }
    g_autoptr(Rows) summary =
        latch_sleep(probe->latch, clock_until(probe->labels_read_ms + LABELS_PAUSE_MS), error)
            ? ask_after(probe, xid,
                        "SELECT sum(hashtextextended(xmin::text, oid::int8)), bool_or(xmax <> 0), "
                        "pg_current_snapshot() FROM pg_enum",
                        PARAMETERS(NULL), 1, error)
            : NULL;
    if (summary == NULL) {
        return false;
    }
    const bool is_same = g_strcmp0(probe->labels_digest, rows_text(summary, 0, 0)) == 0;
    g_free(probe->labels_digest);
    g_free(probe->labels_snapshot);
    probe->labels_digest = rows_copy(summary, 0, 0);
    probe->labels_snapshot = rows_copy(summary, 0, 2);
    probe->labels_read_ms = clock_ms();
    return is_same || read_label_versions(probe, error);
}

bool catalog_probe_check_labels(CatalogProbe *probe, const Pb__Table *table, uint32_t xid, uint64_t *checked,
                                Pb__LoadReason *reason, GError **error)
{
    size_t first = 0;

    while (first < table->n_columns && table->columns[first]->n_label_versions == 0) {
        first++;
    }
    if (first == table->n_columns || *reason != PB__LOAD_REASON__NO_LOAD) {
        return true;
    }
    if (!read_labels(probe, xid, error)) {
        return false;
    }
    for (size_t i = first; *checked != probe->labels_version && i < table->n_columns; i++) {
        for (size_t k = 0; k < table->columns[i]->n_label_versions; k++) {
            if (!g_hash_table_contains(probe->labels, &table->columns[i]->label_versions[k])) {
                *reason = PB__LOAD_REASON__LABEL_RENAMED;
            }
        }
    }
    *checked = probe->labels_version;
    return true;
}

/* Whether an event would have come for any change to the table's columns. */
static bool check_trigger(CatalogProbe *probe, const ProbedChange *change, bool *is_trusted, GError **error)
{
    const Pb__Plan *plan = change->plan;

    *is_trusted = plan->log_oid != 0 && !plan->trigger_may_miss;
    if (!*is_trusted || !is_guarded(change->table) || plan->trigger_versions[0] == '\0') {
        return true;
    }
    g_autoptr(Rows) triggers = ask_after(probe, change->xid, TRIGGER_VERSIONS_SQL, PARAMETERS(NULL), 1, error);
    *is_trusted = triggers != NULL && strcmp(rows_text(triggers, 0, 0), plan->trigger_versions) == 0;
    return triggers != NULL;
}

bool catalog_probe_ask(CatalogProbe *probe, const ProbedChange *change, ProbeAnswer *answer, GError **error)
{
    const Pb__Table *table = change->table;
    bool is_trusted = false;

    if (!check_trigger(probe, change, &is_trusted, error)) {
        return false;
    }
    if (is_trusted) {
        return true;
    }
    const Pb__Leaf *leaf = table->on_source->leaves[table_find_leaf(table, change->leaf)];
    g_autoptr(Rows) rows =
        ask_after(probe, change->xid, CATALOG_PROBE_SQL, PARAMETERS(bigint(table->oid).text, bigint(leaf->oid).text),
                  MAY_BE_CHANGING, error);
    Pb__LoadReason detached = PB__LOAD_REASON__NO_LOAD;

    if (rows == NULL ||
        (rows_count(rows) > 0 && leaf->oid != table->oid && is_guarded(table) &&
         !check_attachment(probe, change->plan, table, leaf, rows_text(rows, 0, PATH), &detached, error))) {
        return false;
    }
    if (detached != PB__LOAD_REASON__NO_LOAD) {
        answer->reason = detached;
        return true;
    }
    return compare_columns(probe, change, leaf, rows, answer, error);
}
