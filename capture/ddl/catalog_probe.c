#include "capture/ddl/catalog_probe.h"

#include "base/clock.h"
#include "capture/ddl/catalog_probe.sql.h"
#include "capture/ddl/trigger_versions.sql.h"
#include "postgres/catalog/catalog.h"
#include "postgres/catalog/leaves.sql.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

enum {
    /* Each commit to a table with an enum needs a later look at the labels, so the looks are spaced. */
    LABELS_PAUSE_MS = 10,
    UNSEEN_PAUSE_MS = 2
};

/* What is known of a leaf since pgoutput last described it. */
typedef struct {
    uint32_t table; /* that it was judged as a leaf of; a child may have several */
    Pb__LoadReason doubt;
    uint64_t labels_version; /* under which its labels were compared */
} LeafVerdict;

struct CatalogProbe {
    const CaptureContext *capture;
    Latch *latch;
    Database *database;
    GHashTable *verdicts; /* from a leaf's OID */
    GHashTable *labels;   /* the version of each in the database */
    uint64_t labels_version;
    char *labels_digest;
    char *labels_snapshot; /* in which they were read */
    int64_t labels_read_ms;
};

CatalogProbe *catalog_probe_new(const CaptureContext *capture, Latch *latch)
{
    const CatalogProbe probe = {capture, latch, .verdicts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                .labels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};

    return g_memdup2(&probe, sizeof probe);
}

void catalog_probe_free(CatalogProbe *probe)
{
    g_clear_pointer(&probe->database, database_close);
    g_hash_table_unref(probe->verdicts);
    g_hash_table_unref(probe->labels);
    g_free(probe->labels_digest);
    g_free(probe->labels_snapshot);
    g_free(probe);
}

void catalog_probe_forget(CatalogProbe *probe, uint32_t leaf)
{
    g_hash_table_remove(probe->verdicts, GUINT_TO_POINTER(leaf));
}

void catalog_probe_replan(CatalogProbe *probe)
{
    g_hash_table_remove_all(probe->verdicts);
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

/* A commit is in the log before others see it. The last two fields of `sql` are whether that could matter, and its
 * snapshot. */
static PGresult *ask_after(CatalogProbe *probe, uint32_t xid, const char *sql, const char *const *parameters,
                           GError **error)
{
    if (probe->database == NULL) {
        probe->database = database_connect(probe->capture->dsn, CONNECT_SQL, probe->capture->who, probe->latch, error);
    }
    for (bool sound = probe->database != NULL; sound; sound = latch_sleep(probe->latch, UNSEEN_PAUSE_MS, error)) {
        g_autoptr(PGresult) rows = database_query_often(probe->database, sql, parameters, error);

        if (PQntuples(rows) == 0 || !result_bool(rows, 0, PQnfields(rows) - 2) ||
            snapshot_sees(PQgetvalue(rows, 0, PQnfields(rows) - 1), xid)) {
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
    PATH
};

static bool is_guarded_partition(const Pb__Table *table, const Pb__Leaf *leaf)
{
    return leaf->oid != table->oid && (table->routing->n_excluded > 0 || table->n_map > 0);
}

static Pb__LoadReason judge_columns(const Pb__Table *table, const Pb__Leaf *leaf, const PGresult *rows)
{
    uint64_t attributes = 0;
    size_t matched = 0;

    for (int row = 0; row < PQntuples(rows); row++) {
        attributes = catalog_hash_field(attributes, rows, row, VERSION);
        matched += matched < table->n_columns && table->columns[matched]->attnum == result_integer(rows, row, ATTNUM) &&
                   strcmp(table->columns[matched]->name, PQgetvalue(rows, row, NAME)) == 0;
    }
    if (attributes == table->on_source->attributes) {
        return PB__LOAD_REASON__NO_LOAD;
    }
    /* A partition's columns are matched by name alone, and two may have swapped names and swapped them back. */
    if (matched < table->n_columns || is_guarded_partition(table, leaf)) {
        return PB__LOAD_REASON__COLUMN_RENAMED;
    }
    return PQntuples(rows) > 0 && leaf->file == result_integer(rows, 0, FILE_NUMBER) ? PB__LOAD_REASON__NO_LOAD
                                                                                     : PB__LOAD_REASON__REWRITTEN;
}

/* While it is detached, a partition can rename its columns. */
static bool judge_attachment(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, const Pb__Leaf *leaf,
                             const char *path, Pb__LoadReason *doubt, GError **error)
{
    g_autofree char *root = g_strdup_printf("{%u}", table->oid);
    g_autoptr(PGresult) rows =
        database_query_often(probe->database, LEAVES_SQL, PARAMETERS(root, plan->publication, path), error);

    *doubt = PB__LOAD_REASON__LEAF_REMOVED;
    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__Leaf *present = catalog_leaf_from(rows, row);

        *doubt = present->oid == leaf->oid && present->history == leaf->history ? PB__LOAD_REASON__NO_LOAD : *doubt;
        message_free(present);
    }
    return rows != NULL;
}

static bool read_label_versions(CatalogProbe *probe, GError **error)
{
    g_autoptr(PGresult) rows = database_query(probe->database, "SELECT oid, xmin FROM pg_enum", NULL, error);

    probe->labels_version++;
    g_hash_table_remove_all(probe->labels);
    for (int row = 0; row < PQntuples(rows); row++) {
        const uint64_t version = label_version(result_integer(rows, row, 0), result_integer(rows, row, 1));
        g_hash_table_add(probe->labels, g_memdup2(&version, sizeof version));
    }
    return rows != NULL;
}

static bool read_labels(CatalogProbe *probe, uint32_t xid, GError **error)
{
    if (snapshot_sees(probe->labels_snapshot, xid)) {
        return true;
    }
    g_autoptr(PGresult) summary =
        latch_sleep(probe->latch, clock_until(probe->labels_read_ms + LABELS_PAUSE_MS), error)
            ? ask_after(probe, xid,
                        "SELECT sum(hashtextextended(xmin::text, oid::int8)), bool_or(xmax <> 0), "
                        "pg_current_snapshot() FROM pg_enum",
                        PARAMETERS(NULL), error)
            : NULL;
    if (summary == NULL) {
        return false;
    }
    const bool is_same = g_strcmp0(probe->labels_digest, PQgetvalue(summary, 0, 0)) == 0;
    g_free(probe->labels_digest);
    g_free(probe->labels_snapshot);
    probe->labels_digest = result_copy(summary, 0, 0);
    probe->labels_snapshot = result_copy(summary, 0, 2);
    probe->labels_read_ms = clock_ms();
    return is_same || read_label_versions(probe, error);
}

static bool judge_labels(CatalogProbe *probe, const Pb__Table *table, uint32_t xid, LeafVerdict *verdict,
                         GError **error)
{
    size_t first = 0;

    while (first < table->n_columns && table->columns[first]->n_label_versions == 0) {
        first++;
    }
    if (first == table->n_columns || verdict->doubt != PB__LOAD_REASON__NO_LOAD) {
        return true;
    }
    if (!read_labels(probe, xid, error)) {
        return false;
    }
    for (size_t i = first; verdict->labels_version != probe->labels_version && i < table->n_columns; i++) {
        for (size_t k = 0; k < table->columns[i]->n_label_versions; k++) {
            if (!g_hash_table_contains(probe->labels, &table->columns[i]->label_versions[k])) {
                verdict->doubt = PB__LOAD_REASON__LABEL_RENAMED;
            }
        }
    }
    verdict->labels_version = probe->labels_version;
    return true;
}

bool catalog_probe_read_triggers(Database *database, Pb__Plan *plan, GError **error)
{
    g_autoptr(PGresult) triggers = database_query(database, TRIGGER_VERSIONS_SQL, NULL, error);

    message_take_text(&plan->trigger_versions,
                      triggers != NULL && plan->log_oid != 0 ? result_copy(triggers, 0, 0) : NULL);
    return triggers != NULL;
}

static bool judge_leaf(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, uint32_t leaf, uint32_t xid,
                       Pb__LoadReason *doubt, GError **error)
{
    if (plan->log_oid != 0) {
        g_autoptr(PGresult) triggers = ask_after(probe, xid, TRIGGER_VERSIONS_SQL, PARAMETERS(NULL), error);

        if (triggers == NULL || strcmp(PQgetvalue(triggers, 0, 0), plan->trigger_versions) == 0) {
            return triggers != NULL;
        }
    }
    g_autoptr(PGresult) rows =
        ask_after(probe, xid, CATALOG_PROBE_SQL, PARAMETERS(bigint(table->oid).text, bigint(leaf).text), error);
    Pb__Leaf *const *planned = table->on_source->leaves;
    if (rows == NULL) {
        return false;
    }
    while ((*planned)->oid != leaf) {
        planned++;
    }
    *doubt = judge_columns(table, *planned, rows);
    return *doubt != PB__LOAD_REASON__NO_LOAD || PQntuples(rows) == 0 || !is_guarded_partition(table, *planned) ||
           judge_attachment(probe, plan, table, *planned, PQgetvalue(rows, 0, PATH), doubt, error);
}

bool catalog_probe_ask(CatalogProbe *probe, const Pb__Plan *plan, const Pb__Table *table, uint32_t leaf, uint32_t xid,
                       Pb__LoadReason *doubt, GError **error)
{
    LeafVerdict *verdict = g_hash_table_lookup(probe->verdicts, GUINT_TO_POINTER(leaf));

    if (verdict == NULL || verdict->table != table->oid) {
        LeafVerdict fresh = {.table = table->oid};

        if (!judge_leaf(probe, plan, table, leaf, xid, &fresh.doubt, error)) {
            return false;
        }
        verdict = g_memdup2(&fresh, sizeof fresh);
        g_hash_table_insert(probe->verdicts, GUINT_TO_POINTER(leaf), verdict);
    }
    const bool sound = plan->log_oid != 0 || judge_labels(probe, table, xid, verdict, error);
    *doubt = verdict->doubt;
    return sound;
}
