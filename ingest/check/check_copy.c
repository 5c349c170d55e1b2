#include "ingest/check/feed_check.h"

#include "ingest/check/copy_tables.sql.h"
#include "plan/feed_config.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/catalog/column_names.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/table/privileges.h"

/* Of copy_tables.sql. */
enum {
    ENTRY,
    SCHEMA,
    NAME,
    LABEL,
    COLUMN
};

typedef struct {
    Pb__FeedFormat format;
    GPtrArray *entries; /* of Pb__TableSpec, borrowed */
    guint own_count;    /* so many of the first are not checked by capture's part of `check` */
    GPtrArray *tables;  /* of Pb__Table: those that ingest writes or creates */
    GPtrArray *findings;
} CopyCheck;

static void add_entries(GPtrArray *entries, const Pb__Spec *spec, const ConfigFeed *replacing)
{
    for (size_t i = 0; i < spec->n_tables; i++) {
        if (replacing == NULL || config_feed_entry(replacing, &(ConfigTable){.spec = *spec->tables[i]}) == NULL) {
            g_ptr_array_add(entries, spec->tables[i]);
        }
    }
}

static PGresult *find_tables(Database *database, const GPtrArray *entries, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) skips = array_new();

    for (guint i = 0; i < entries->len; i++) {
        const Pb__TableSpec *entry = entries->pdata[i];

        array_add(schemas, entry->target_schema[0] != '\0' ? entry->target_schema : entry->schema);
        array_add(names, entry->target_name[0] != '\0' ? entry->target_name : entry->name);
        array_add(skips, entry->skip ? "true" : "false");
    }
    return database_query(database, COPY_TABLES_SQL, PARAMETERS(schemas->str, names->str, skips->str), error);
}

/* Moves `*row` past the table's rows. A table without columns is missing. */
static Pb__Table *read_table(const PGresult *rows, int *row)
{
    const int first = *row;
    Pb__Table *table = MESSAGE_NEW(table);

    table->schema = result_copy(rows, first, SCHEMA);
    table->name = result_copy(rows, first, NAME);
    table->label = result_copy(rows, first, LABEL);
    for (; *row < PQntuples(rows) && result_integer(rows, *row, ENTRY) == result_integer(rows, first, ENTRY) &&
           strcmp(PQgetvalue(rows, *row, NAME), table->name) == 0;
         ++*row) {
        if (!PQgetisnull(rows, *row, COLUMN)) {
            Pb__Column *column = MESSAGE_NEW(column);

            column->name = result_copy(rows, *row, COLUMN);
            MESSAGE_APPEND(table, columns, column);
        }
    }
    return table;
}

/* A key has Oracle's names, which a map may change. */
static void check_entry(const Pb__TableSpec *entry, const Pb__Table *table, GPtrArray *findings)
{
    if (table->n_columns == 0 && table->name[0] != '\0') {
        finding_remedy(findings_add(findings, SEVERITY_WARNING, "awaited", entry->place, "the copy has no table %s yet",
                                    table->label),
                       AWAITED_TABLE_HINT);
    }
    for (size_t i = 0; table->n_columns > 0 && entry->n_map == 0 && i < entry->n_key; i++) {
        g_autoptr(GError) failure = NULL;

        if (!column_names_check(table, entry->key[i], &failure)) {
            error_prefix(&failure, "key of %s: ", table->label);
            findings_add_error(findings, SEVERITY_MISTAKE, "key", entry->key_place, failure);
        }
    }
}

static bool read_tables(const CopyCheck *check, Database *database, GError **error)
{
    g_autoptr(PGresult) rows = find_tables(database, check->entries, error);

    for (int row = 0; row < PQntuples(rows);) {
        const guint number = (guint)result_integer(rows, row, ENTRY);
        g_autoptr(Pb__Table) table = read_table(rows, &row);

        if (number < check->own_count) {
            check_entry(check->entries->pdata[number], table, check->findings);
        }
        /* GoldenGate's records have no schema to create a table from. */
        if (table->n_columns > 0 || check->format != PB__FEED_FORMAT__GOLDENGATE) {
            g_ptr_array_add(check->tables, g_steal_pointer(&table));
        }
    }
    return rows != NULL;
}

static void add_state_tables(GPtrArray *tables)
{
    static const char *const names[] = {"feed_positions", "feed_history", "feed_tables"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Pb__Table *table = MESSAGE_NEW(table);

        table->schema = g_strdup("trailhub");
        table->name = g_strdup(names[i]);
        g_ptr_array_add(tables, table);
    }
}

static bool check_database(const CopyCheck *check, const Dsn *dsn, GError **error)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Database) database = database_connect(dsn, CONNECT_TARGET, "check", latch, error);
    bool is_ours = false;

    if (database == NULL || !database_begin(database, READ_ONLY, error) ||
        !database_execute(database, "SET LOCAL lock_timeout = '2s'", NULL, error) ||
        !trailhub_schema_inspect(database, "", dsn->place, check->findings, &is_ours, error) ||
        !read_tables(check, database, error)) {
        return false;
    }
    g_autoptr(GHashTable) unsafe = table_owners_find(database, check->tables, dsn->place, check->findings, error);
    add_state_tables(check->tables);
    return unsafe != NULL && privileges_find_missing(database, check->tables, dsn->place, check->findings, error) &&
           database_execute(database, "ROLLBACK", NULL, error);
}

void feed_check_copy(const Config *config, const ConfigSource *source, const Dsn *dsn, GPtrArray *findings)
{
    const Pb__FeedFormat format = source->feed->format;
    Pb__FeedSettings *settings = feed_settings_from_config(config, source);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GError) failure = NULL;

    add_entries(entries, settings->own, NULL);
    add_entries(entries, settings->shared, source->feed);
    const guint own_count = config_is_migration(config, source) ? entries->len : (guint)settings->own->n_tables;
    if (!check_database(&(CopyCheck){format, entries, own_count, tables, findings}, dsn, &failure)) {
        findings_add_error(findings, SEVERITY_PROBLEM, "unreachable", dsn->place, failure);
    }
    findings_drop_repeats(findings);
    message_free(settings);
}
