#include "capture/prepare/restore_identity.h"

#include "capture/prepare/current_identities.sql.h"
#include "capture/prepare/unprepare_actions.sql.h"
#include "capture/prepare/unprepare_tables.sql.h"
#include "postgres/client/quote.h"

enum {
    IS_PUBLISHED,
    IS_REPLACED,
    IS_OURS,
    EARLIER_CLAUSE,
    LOST_INDEX,
    NEEDED_BY
};

IdentityRestore identity_restore_new(Database *database, const char *source, const char *publication)
{
    return (IdentityRestore){.database = database,
                             .source = source,
                             .publication = publication,
                             .oids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                             .labels = g_ptr_array_new_with_free_func(g_free),
                             .notes = g_ptr_array_new_with_free_func(g_free)};
}

void identity_restore_clear(IdentityRestore *restore)
{
    g_array_unref(restore->oids);
    g_ptr_array_unref(restore->labels);
    g_ptr_array_unref(restore->notes);
}

static void add_name(GString *schemas, GString *names, const TableName *table)
{
    array_add(schemas, table->schema);
    array_add(names, table->name != NULL ? table->name : "");
}

bool identity_restore_find(IdentityRestore *restore, const GArray *tables, const GPtrArray *entries, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) entry_schemas = array_new();
    g_autoptr(GString) entry_names = array_new();

    for (guint i = 0; tables != NULL && i < tables->len; i++) {
        add_name(schemas, names, &g_array_index(tables, TableName, i));
    }
    for (guint i = 0; i < entries->len; i++) {
        add_name(entry_schemas, entry_names, &((const ConfigTable *)entries->pdata[i])->name);
    }
    g_autoptr(PGresult) found =
        database_query(restore->database, UNPREPARE_TABLES_SQL,
                       PARAMETERS(restore->source, restore->publication, schemas->str, names->str,
                                  tables == NULL ? "true" : "false", entry_schemas->str, entry_names->str),
                       error);
    restore->keeps_publication = tables != NULL;
    for (int row = 0; row < PQntuples(found); row++) {
        const uint32_t oid = (uint32_t)result_integer(found, row, 0);
        g_array_append_val(restore->oids, oid);
        g_ptr_array_add(restore->labels, result_copy(found, row, 1));
        g_ptr_array_add(restore->notes, NULL);
    }
    return found != NULL;
}

GString *identity_restore_oids(const IdentityRestore *restore, guint first, guint count)
{
    GString *oids = array_new();

    for (guint i = first; i < first + count; i++) {
        array_add_number(oids, g_array_index(restore->oids, uint32_t, i));
    }
    return oids;
}

/* Appends the statement, if there is one. Returns a note for the operator, or NULL. */
static char *restore_identity(const PGresult *actions, int row, const char *label, GString *sql)
{
    const char *earlier = PQgetvalue(actions, row, EARLIER_CLAUSE);

    if (!result_bool(actions, row, IS_REPLACED)) {
        return NULL;
    }
    if (!result_bool(actions, row, IS_OURS)) {
        return g_strdup_printf("%s keeps its replica identity, which was changed after `prepare`", label);
    }
    if (!PQgetisnull(actions, row, NEEDED_BY)) {
        return g_strdup_printf("%s keeps its replica identity, which the publication %s needs; it had %s", label,
                               PQgetvalue(actions, row, NEEDED_BY), earlier);
    }
    g_string_append_printf(sql, "ALTER TABLE %s REPLICA IDENTITY %s;\n", label, earlier);
    return PQgetisnull(actions, row, LOST_INDEX)
               ? NULL
               : g_strdup_printf(
                     "%s gets the replica identity %s, because its earlier index %s is gone or can no longer be used",
                     label, earlier, PQgetvalue(actions, row, LOST_INDEX));
}

static bool write_steps(void *context, guint first, guint count, GString *sql, GError **error)
{
    const IdentityRestore *restore = context;
    g_autofree char *query = g_strconcat("WITH ", CURRENT_IDENTITIES_SQL, UNPREPARE_ACTIONS_SQL, NULL);
    g_autoptr(GString) oids = identity_restore_oids(restore, first, count);
    g_autoptr(PGresult) actions =
        database_query(restore->database, query, PARAMETERS(restore->source, restore->publication, oids->str), error);

    for (int row = 0; row < PQntuples(actions); row++) {
        const guint step = first + (guint)row;
        const char *label = restore->labels->pdata[step];
        if (restore->keeps_publication && result_bool(actions, row, IS_PUBLISHED)) {
            g_string_append_printf(sql, "ALTER PUBLICATION %s DROP TABLE ONLY %s;\n", restore->publication, label);
        }
        g_free(restore->notes->pdata[step]);
        restore->notes->pdata[step] = restore_identity(actions, row, label, sql);
    }
    g_autofree char *source = quoted_literal(restore->source);
    g_string_append_printf(sql,
                           "SELECT trailhub.write_records('prepared_tables', 'remove', json_agg(r))\n"
                           "  FROM (SELECT %s AS source, unnest('%s'::oid[]) AS relation) AS r;\n",
                           source, oids->str);
    return actions != NULL;
}

bool identity_restore_run(const StepRunner *runner, IdentityRestore *restore, GError **error)
{
    return steps_run_for_tables(runner, &(TableSteps){restore->labels, write_steps, restore}, error);
}
