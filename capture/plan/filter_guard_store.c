#include "capture/plan/filter_guard_store.h"

#include "capture/plan/filter_guard.h"
#include "capture/plan/map_columns.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__FilterGuard, message_free)

bool filter_guard_store_is_needed(const Pb__Spec *spec)
{
    bool guards = false;
    bool has_wildcard = false;

    for (size_t i = 0; i < spec->n_tables; i++) {
        guards = guards || filter_guard_entry_guards(spec->tables[i]);
        has_wildcard = has_wildcard || spec->tables[i]->name[0] == '\0';
    }
    return filter_guard_guard_columns(spec) || (guards && has_wildcard);
}

bool filter_guard_store_has_columns(const Pb__Plan *stored)
{
    bool has = false;

    for (size_t i = 0; i < stored->n_filter_guards; i++) {
        has = has || stored->filter_guards[i]->n_excluded > 0;
    }
    return has;
}

static Pb__FilterGuard *read_claim(const PGresult *rows, int row, GError **error)
{
    enum {
        RELATION,
        SCHEMA,
        NAME,
        WITHHELD
    };
    const uint32_t oid = (uint32_t)result_integer(rows, row, RELATION);
    size_t length = 0;
    g_autofree guchar *packed = g_base64_decode(PQgetvalue(rows, row, WITHHELD), &length);
    Pb__FilterGuard *claim = message_unpack(&pb__filter_guard__descriptor, packed, length, NULL);

    if (claim == NULL) {
        error_set(error, ERROR_PROBLEM, "the row of trailhub.claims for the relation %u is damaged", oid);
        error_hint(error,
                   "make sure that the file names its withheld columns as they are now, and run on the source: "
                   "SELECT trailhub.write_records('claims', 'remove', json_agg(c)) FROM "
                   "(SELECT source, relation::oid FROM trailhub.claims WHERE relation = %u) AS c",
                   oid);
        return NULL;
    }
    /* Another OID means a dump and its restore, which also number the columns anew. */
    for (size_t i = 0; claim->oid != oid && i < claim->n_excluded; i++) {
        claim->excluded[i]->attnum = 0;
    }
    claim->oid = oid;
    message_take_text(&claim->schema, result_copy(rows, row, SCHEMA));
    message_take_text(&claim->name, result_copy(rows, row, NAME));
    return claim;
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
        Pb__FilterGuard *claim = read_claim(rows, row, error);
        if (claim == NULL) {
            return NULL;
        }
        MESSAGE_APPEND(stored, filter_guards, claim);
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
static Pb__FilterGuard *as_stored(const Pb__FilterGuard *claim)
{
    Pb__FilterGuard *stored = message_copy(claim);

    for (size_t i = 0; i < stored->n_excluded; i++) {
        Pb__ExcludedColumn *column = stored->excluded[i];

        if (column->expression[0] != '\0') {
            message_take_text(&column->expression, formula_digest(column->expression, column->listed_as));
        }
    }
    return stored;
}

/* `rows` starts empty. */
static void append_row(GString *rows, const char *source, const Pb__FilterGuard *claim)
{
    g_autoptr(Pb__FilterGuard) stored = as_stored(claim);
    g_autoptr(GBytes) packed = claim->n_excluded > 0 ? message_pack(stored) : g_bytes_new(NULL, 0);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

    quote_literal(g_string_append(rows, rows->len == 0 ? "\n  (" : ",\n  ("), source);
    g_string_append_printf(rows, ", %u, ", claim->oid);
    quote_literal(rows, claim->schema);
    quote_literal(g_string_append(rows, ", "), claim->name);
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

bool filter_guard_store_write(Database *database, const char *source, const Pb__Plan *stored, const Pb__Plan *plan,
                              GError **error)
{
    g_autoptr(GHashTable) earlier = filter_guard_by_oid(stored);
    g_autoptr(GHashTable) present = filter_guard_by_oid(plan);
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(GString) ended = array_new();

    for (size_t i = 0; i < plan->n_filter_guards; i++) {
        const Pb__FilterGuard *claim = plan->filter_guards[i];
        const Pb__FilterGuard *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER(claim->oid));
        g_autoptr(Pb__FilterGuard) wanted = as_stored(claim);

        /* A partition that the file lists beside its table is claimed twice. */
        if (g_hash_table_lookup(present, GUINT_TO_POINTER(claim->oid)) == claim &&
            (before == NULL || !message_equal(before, wanted))) {
            append_row(rows, source, claim);
        }
    }
    for (size_t i = 0; i < stored->n_filter_guards; i++) {
        if (!g_hash_table_contains(present, GUINT_TO_POINTER(stored->filter_guards[i]->oid))) {
            array_add_number(ended, stored->filter_guards[i]->oid);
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
    /* The survey's own are those on the tables that go to no spoke. */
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
