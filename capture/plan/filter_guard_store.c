#include "capture/plan/filter_guard_store.h"

#include "capture/plan/filter_guard.h"
#include "capture/plan/map_columns.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/client/quote.h"

bool filter_guard_store_is_needed(const Pb__Spec *spec)
{
    bool guards = false;
    bool has_wildcard = false;

    for (size_t i = 0; i < spec->n_tables; i++) {
        guards = guards || filter_guard_entry_guards(spec->tables[i]);
        has_wildcard = has_wildcard || spec->tables[i]->name[0] == '\0';
    }
    return filter_guard_spec_has_columns(spec) || (guards && has_wildcard);
}

static Pb__FilterGuard *read_guard(const PGresult *rows, int row, GError **error)
{
    enum {
        RELATION,
        SCHEMA,
        NAME,
        EXCLUDED
    };
    const uint32_t oid = (uint32_t)result_integer(rows, row, RELATION);
    size_t length = 0;
    g_autofree guchar *packed = g_base64_decode(PQgetvalue(rows, row, EXCLUDED), &length);
    Pb__FilterGuard *guard = message_unpack(&pb__filter_guard__descriptor, packed, length, NULL);

    if (guard == NULL) {
        error_set(error, ERROR_PROBLEM, "the row of trailhub.claims for the relation %u is damaged", oid);
        error_hint(
            error,
            "make sure that the configuration has the present names of its excluded columns, and run on the source: "
            "SELECT trailhub.write_records('claims', 'remove', json_agg(c)) FROM "
            "(SELECT source, relation::oid FROM trailhub.claims WHERE relation = %u) AS c",
            oid);
        return NULL;
    }
    /* Another OID means that a dump was restored, which also gives the columns new numbers. */
    for (size_t i = 0; guard->oid != oid && i < guard->n_excluded; i++) {
        guard->excluded[i]->attnum = 0;
    }
    guard->oid = oid;
    message_take_text(&guard->schema, result_copy(rows, row, SCHEMA));
    message_take_text(&guard->name, result_copy(rows, row, NAME));
    return guard;
}

Pb__Plan *filter_guard_store_read(Database *database, const char *source, GError **error)
{
    g_autoptr(Pb__Plan) stored = MESSAGE_NEW(plan);
    g_autoptr(PGresult) rows = database_query(
        database,
        "SELECT relation::oid, schema, name, encode(withheld, 'base64') FROM trailhub.claims WHERE source = $1",
        PARAMETERS(source), error);

    if (rows == NULL) {
        database_hint_grant(database, "SELECT ON trailhub.claims", error);
        return NULL;
    }
    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__FilterGuard *guard = read_guard(rows, row, error);
        if (guard == NULL) {
            return NULL;
        }
        MESSAGE_APPEND(stored, filter_guards, guard);
    }
    return g_steal_pointer(&stored);
}

Pb__Plan *filter_guard_store_peek(Database *database, const char *source, GError **error)
{
    bool is_readable = false;

    if (!trailhub_schema_can_read(database, "claims", &is_readable, error)) {
        return NULL;
    }
    return is_readable ? filter_guard_store_read(database, source, error) : MESSAGE_NEW(plan);
}

/* Any user of the source can read what is stored. */
static Pb__FilterGuard *as_stored(const Pb__FilterGuard *guard)
{
    Pb__FilterGuard *stored = message_copy(guard);

    for (size_t i = 0; i < stored->n_excluded; i++) {
        Pb__ExcludedColumn *column = stored->excluded[i];

        if (column->expression[0] != '\0') {
            message_take_text(&column->expression, map_digest(column->expression, column->listed_as));
        }
    }
    return stored;
}

static void append_row(GString *rows, const char *source, const Pb__FilterGuard *guard)
{
    g_autoptr(Pb__FilterGuard) stored = as_stored(guard);
    g_autoptr(GBytes) packed = guard->n_excluded > 0 ? message_pack(stored) : g_bytes_new(NULL, 0);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

    quote_literal(g_string_append(rows, rows->len == 0 ? "\n  (" : ",\n  ("), source);
    g_string_append_printf(rows, ", %u, ", guard->oid);
    quote_literal(rows, guard->schema);
    quote_literal(g_string_append(rows, ", "), guard->name);
    g_string_append_printf(rows, ", decode('%s', 'base64'))", text);
}

/* Empty if there are no rows. */
static char *write_sql(const char *verb, const GString *rows)
{
    return rows->len == 0
               ? g_strdup("")
               : g_strdup_printf("SELECT trailhub.write_records('claims', '%s', json_agg(r)) FROM (VALUES%s\n"
                                 ") AS r(source, relation, schema, name, withheld);\n",
                                 verb, rows->str);
}

bool filter_guard_store_write(Database *database, const char *source, const Pb__Plan *stored,
                              const Pb__Spec *former_spec, const Pb__Plan *plan, GError **error)
{
    g_autoptr(GHashTable) earlier = filter_guard_by_oid(stored);
    g_autoptr(GHashTable) present = filter_guard_by_oid(plan);
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(GString) ended = array_new();
    bool is_needed =
        filter_guard_store_is_needed(plan->spec) || (former_spec != NULL && filter_guard_store_is_needed(former_spec));

    for (size_t i = 0; i < stored->n_filter_guards; i++) {
        /* A stored list of columns must be removed even if the configuration needs no guards any more. */
        is_needed = is_needed || stored->filter_guards[i]->n_excluded > 0;
        if (!g_hash_table_contains(present, GUINT_TO_POINTER(stored->filter_guards[i]->oid))) {
            array_add_number(ended, stored->filter_guards[i]->oid);
        }
    }
    if (!is_needed) {
        return true;
    }
    for (size_t i = 0; i < plan->n_filter_guards; i++) {
        const Pb__FilterGuard *guard = plan->filter_guards[i];
        const Pb__FilterGuard *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER(guard->oid));
        g_autoptr(Pb__FilterGuard) wanted = as_stored(guard);

        /* A partition that the configuration lists beside its table has two guards. */
        if (g_hash_table_lookup(present, GUINT_TO_POINTER(guard->oid)) == guard &&
            (before == NULL || !message_equal(before, wanted))) {
            append_row(rows, source, guard);
        }
    }
    g_autofree char *sql = write_sql("set", rows);
    return ((rows->len == 0 || database_execute(database, sql, NULL, error)) &&
            database_execute(database,
                             "SELECT trailhub.write_records('claims', 'remove', json_agg(r)) "
                             "FROM (SELECT $1::text AS source, unnest($2::oid[]) AS relation) AS r",
                             PARAMETERS(source, ended->str), error)) ||
           database_hint_grant(database, "INSERT, UPDATE, DELETE ON trailhub.claims", error);
}

char *filter_guard_store_seed_sql(const char *source, const ResolvedTables *resolved)
{
    /* The resolver has added those of the tables that go to no spoke. */
    g_autoptr(Pb__Plan) plan = message_copy(resolved->plan);
    g_autoptr(GString) rows = g_string_new(NULL);

    for (guint i = 0; i < resolved->tables->len; i++) {
        filter_guard_add(plan, resolved_table(resolved, i));
    }
    for (size_t i = 0; i < plan->n_filter_guards; i++) {
        append_row(rows, source, plan->filter_guards[i]);
    }
    return write_sql("add", rows);
}
