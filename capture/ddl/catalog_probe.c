#include "capture/ddl/catalog_probe.h"

#include "base/clock.h"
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

/* What is known of a leaf since pgoutput last described it. */
typedef struct {
    uint32_t table; /* that it was checked as a leaf of; a child may have several */
    Pb__LoadReason reason;
    uint64_t labels_version; /* under which its labels were compared */
} ProbedLeaf;

struct CatalogProbe {
    const CaptureContext *capture;
    Latch *latch;
    Database *database;
    GHashTable *leaves; /* from a leaf's OID */
    GHashTable *labels; /* the version of each in the database */
    uint64_t labels_version;
    char *labels_digest;
    char *labels_snapshot; /* in which they were read */
    int64_t labels_read_ms;
};

CatalogProbe *catalog_probe_new(const CaptureContext *capture, Latch *latch)
{
    const CatalogProbe probe = {capture, latch, .leaves = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                .labels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};

    return g_memdup2(&probe, sizeof probe);
}

void catalog_probe_free(CatalogProbe *probe)
{
    g_clear_pointer(&probe->database, database_close);
    g_hash_table_unref(probe->leaves);
    g_hash_table_unref(probe->labels);
    g_free(probe->labels_digest);
    g_free(probe->labels_snapshot);
    g_free(probe);
}

void catalog_probe_forget(CatalogProbe *probe, uint32_t leaf)
{
    g_hash_table_remove(probe->leaves, GUINT_TO_POINTER(leaf));
}

void catalog_probe_replan(CatalogProbe *probe)
{
    g_hash_table_remove_all(probe->leaves);
    g_clear_pointer(&probe->labels_snapshot, g_free);
}

/* Whether a snapshot, as in "xmin:xmax:open,open", sees a transaction that has committed. */
static bool snapshot_sees(const char *snapshot, uint32_t xid)
{
    char *rest = snapshot != NULL ? strchr(snapshot, ':') : NULL;
    bool sees = rest != NULL && (int32_t)(xid - (uint32_t)g_ascii_strtoull(rest + 1, &rest, 10)) < 0;

    while (sees && rest[0] != '\0' && rest[1] != '\0') {
        sees = (uint32_t)g_ascii_strtoull(rest + 1, &rest, 10) != xid;
    }
    return sees;
}

/* A commit is in the log before other sessions see it, so this repeats the query until it sees `xid`. The column `flag`
 * says whether that matters, and the next column has the query's snapshot. */
static Rows *ask_after(CatalogProbe *probe, uint32_t xid, const char *sql, const char *const *parameters, int flag,
                       GError **error)
{
    if (probe->database == NULL) {
        probe->database = database_connect(probe->capture->dsn, CONNECT_SQL, probe->capture->who, probe->latch, error);
    }
    for (bool ok = probe->database != NULL; ok; ok = latch_sleep(probe->latch, UNSEEN_PAUSE_MS, error)) {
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

static bool is_guarded_partition(const Pb__Table *table, const Pb__Leaf *leaf)
{
    return leaf->oid != table->oid && (table->routing->n_excluded > 0 || table->n_map > 0);
}

static Pb__LoadReason compare_columns(const Pb__Table *table, const Pb__Leaf *leaf, const Rows *rows)
{
    size_t matched = 0;

    for (int row = 0; row < rows_count(rows); row++) {
        matched += matched < table->n_columns && table->columns[matched]->attnum == rows_integer(rows, row, ATTNUM) &&
                   strcmp(table->columns[matched]->name, rows_text(rows, row, NAME)) == 0;
    }
    if (has_planned_columns(table, rows)) {
        return PB__LOAD_REASON__NO_LOAD;
    }
    /* A partition's columns are matched only by name. Two may have swapped their names, and swapped them back. */
    if (matched < table->n_columns || is_guarded_partition(table, leaf)) {
        return PB__LOAD_REASON__COLUMN_RENAMED;
    }
    return rows_count(rows) > 0 && leaf->file == rows_integer(rows, 0, FILE_NUMBER) ? PB__LOAD_REASON__NO_LOAD
                                                                                    : PB__LOAD_REASON__REWRITTEN;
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

static bool check_labels(CatalogProbe *probe, const Pb__Table *table, uint32_t xid, ProbedLeaf *probed, GError **error)
{
    size_t first = 0;

    while (first < table->n_columns && table->columns[first]->n_label_versions == 0) {
        first++;
    }
    if (first == table->n_columns || probed->reason != PB__LOAD_REASON__NO_LOAD) {
        return true;
    }
    if (!read_labels(probe, xid, error)) {
        return false;
    }
    for (size_t i = first; probed->labels_version != probe->labels_version && i < table->n_columns; i++) {
        for (size_t k = 0; k < table->columns[i]->n_label_versions; k++) {
            if (!g_hash_table_contains(probe->labels, &table->columns[i]->label_versions[k])) {
                probed->reason = PB__LOAD_REASON__LABEL_RENAMED;
            }
        }
    }
    probed->labels_version = probe->labels_version;
    return true;
}

static bool check_leaf(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, uint32_t leaf, uint32_t xid,
                       Pb__LoadReason *reason, GError **error)
{
    if (plan->log_oid != 0) {
        g_autoptr(Rows) triggers = ask_after(probe, xid, TRIGGER_VERSIONS_SQL, PARAMETERS(NULL), 1, error);

        if (triggers == NULL || strcmp(rows_text(triggers, 0, 0), plan->trigger_versions) == 0) {
            return triggers != NULL;
        }
    }
    g_autoptr(Rows) rows = ask_after(probe, xid, CATALOG_PROBE_SQL,
                                     PARAMETERS(bigint(table->oid).text, bigint(leaf).text), MAY_BE_CHANGING, error);
    const Pb__Leaf *planned = table->on_source->leaves[table_find_leaf(table, leaf)];

    if (rows == NULL) {
        return false;
    }
    *reason = compare_columns(table, planned, rows);
    return *reason != PB__LOAD_REASON__NO_LOAD || rows_count(rows) == 0 || !is_guarded_partition(table, planned) ||
           check_attachment(probe, plan, table, planned, rows_text(rows, 0, PATH), reason, error);
}

bool catalog_probe_ask(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, uint32_t leaf, uint32_t xid,
                       Pb__LoadReason *reason, GError **error)
{
    ProbedLeaf *probed = g_hash_table_lookup(probe->leaves, GUINT_TO_POINTER(leaf));

    if (probed == NULL || probed->table != table->oid) {
        ProbedLeaf first = {.table = table->oid};

        if (!check_leaf(probe, plan, table, leaf, xid, &first.reason, error)) {
            return false;
        }
        probed = g_memdup2(&first, sizeof first);
        g_hash_table_insert(probe->leaves, GUINT_TO_POINTER(leaf), probed);
    }
    const bool ok = plan->log_oid != 0 || check_labels(probe, table, xid, probed, error);
    *reason = probed->reason;
    return ok;
}
