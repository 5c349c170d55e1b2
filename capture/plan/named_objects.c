#include "capture/plan/named_objects.h"

#include "capture/plan/column_scan.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

#include <xxhash.h>

enum {
    MAX_NAMES = 100000
};

typedef struct {
    const char *type;
    const char *catalog;
    const char *first_oid; /* the objects below it keep their names */
} ObjectKind;

static const ObjectKind KINDS[] = {
    {"regclass", "pg_class", "16384"},
    {"regtype", "pg_type", "16384"},
    {"regproc", "pg_proc", "0"},
    {"regprocedure", "pg_proc", "16384"},
    {"regoper", "pg_operator", "0"},
    {"regoperator", "pg_operator", "16384"},
    {"regconfig", "pg_ts_config", "16384"},
    {"regdictionary", "pg_ts_dict", "16384"},
    {"regcollation", "pg_collation", "16384"},
    {"regnamespace", "pg_namespace", "0"},
    {"regrole", "pg_roles", "0"},
};

typedef struct {
    const ResolverInput *input;
    const PGresult *columns;
    uint64_t catalogs[G_N_ELEMENTS(KINDS)]; /* a hash of the names in each; 0 until it is needed */
} NameReader;

static const Pb__NamedObjects *find_entry(const Pb__Plan *plan, uint32_t oid)
{
    for (size_t i = 0; plan != NULL && i < plan->n_named_objects; i++) {
        if (plan->named_objects[i]->oid == oid) {
            return plan->named_objects[i];
        }
    }
    return NULL;
}

/* NULL if spokes do not get that column. */
static const ObjectKind *find_kind(const NameReader *reader, const Pb__Table *table, int row)
{
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if (strcmp(KINDS[i].type, PQgetvalue(reader->columns, row, TYPED_TYPE)) == 0) {
            return table_excludes(table, PQgetvalue(reader->columns, row, TYPED_COLUMN)) ? NULL : &KINDS[i];
        }
    }
    return NULL;
}

/* Adds a hash of all names of that kind to `*hash`. Temporary objects change too often to be counted. */
static bool hash_catalog(NameReader *reader, const ObjectKind *kind, uint64_t *hash, GError **error)
{
    uint64_t *known = &reader->catalogs[kind - KINDS];

    if (*known == 0) {
        g_autofree char *sql = g_strdup_printf(
            "SELECT sum(hashtextextended(name, oid::bigint)) FROM (SELECT oid, oid::%s::text FROM %s WHERE oid >= %s) "
            "AS object(oid, name) WHERE name !~ '^pg_(temp|toast)'",
            kind->type, kind->catalog, kind->first_oid);
        g_autoptr(PGresult) sum = database_query(reader->input->catalog, sql, NULL, error);

        if (sum == NULL) {
            /* An object may have been dropped while its name was looked up. */
            (*error)->code = ERROR_RETRY;
            return false;
        }
        *known = XXH3_64bits(PQgetvalue(sum, 0, 0), (size_t)PQgetlength(sum, 0, 0));
    }
    *hash += *known;
    return true;
}

/* If the table cannot be read to its end, any change of the catalog's names counts as a change of its values. */
static bool hash_values(const NameReader *reader, const Pb__Table *table, int first, int end, Pb__NamedObjects *entry,
                        GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ColumnScan scan = {.found = names, .most = MAX_NAMES};
    GHashTableIter each;
    const char *name = NULL;

    for (int row = first; row < end; row++) {
        const ObjectKind *kind = find_kind(reader, table, row);

        if (kind == NULL) {
            continue;
        }
        g_autofree char *query = g_strdup_printf("SELECT concat(value::oid, ' ', value) FROM (SELECT DISTINCT value "
                                                 "FROM part WHERE value::oid >= %s) AS named",
                                                 kind->first_oid);
        scan.expression = PQgetvalue(reader->columns, row, TYPED_EXPRESSION);
        scan.query = query;
        if (!column_scan_run(reader->input->constants, table, &scan, error)) {
            return false;
        }
    }
    entry->values = scan.is_unreadable || g_hash_table_size(names) >= MAX_NAMES ? entry->catalogs : 0;
    g_hash_table_iter_init(&each, names);
    while (g_hash_table_iter_next(&each, (void **)&name, NULL)) {
        entry->values += XXH3_64bits(name, strlen(name));
    }
    return true;
}

/* The rows from `first` to before `end` of the reader's columns are this table's. */
static bool read_table(NameReader *reader, Pb__Plan *plan, const Pb__Table *table, int first, int end, GError **error)
{
    const Pb__NamedObjects *before = find_entry(reader->input->previous, table->oid);
    /* The stream waits while a snapshot's plan is read, so the scan is then left to the next poll. */
    const bool may_scan = reader->input->catalog == reader->input->constants;
    Pb__NamedObjects entry = PB__NAMED_OBJECTS__INIT;

    entry.oid = table->oid;
    for (int row = first; may_scan && row < end; row++) {
        const ObjectKind *kind = find_kind(reader, table, row);

        if (kind != NULL && !hash_catalog(reader, kind, &entry.catalogs, error)) {
            return false;
        }
    }
    if (before != NULL && (!may_scan || before->catalogs == entry.catalogs)) {
        entry = *before;
    } else if (may_scan && !hash_values(reader, table, first, end, &entry, error)) {
        return false;
    }
    MESSAGE_APPEND(plan, named_objects, (Pb__NamedObjects *)message_copy(&entry));
    return true;
}

bool named_objects_read(const ResolverInput *input, Pb__Plan *plan, GError **error)
{
    g_autoptr(GString) oids = table_oids_parameter(plan);
    g_autoptr(GString) types = array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        array_add(types, KINDS[i].type);
    }
    g_autoptr(PGresult) columns = column_scan_find(input->catalog, oids->str, types->str, error);
    NameReader reader = {input, columns, {0}};
    bool ok = columns != NULL;

    for (int first = 0, end = 0; ok && first < PQntuples(columns); first = end) {
        const int64_t place = result_integer(columns, first, TYPED_PLACE);

        while (end < PQntuples(columns) && result_integer(columns, end, TYPED_PLACE) == place) {
            end++;
        }
        ok = read_table(&reader, plan, plan->tables[place], first, end, error);
    }
    return ok;
}

bool named_objects_have_changed(const Pb__Plan *before, const Pb__Plan *plan, uint32_t oid)
{
    const Pb__NamedObjects *earlier = find_entry(before, oid);
    const Pb__NamedObjects *now = find_entry(plan, oid);

    return earlier != NULL && now != NULL && now->values != earlier->values && now->values != 0;
}
