#include "target/postgres/state/restore_guard.h"

#include "base/log.h"
#include "plan/load_reason.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/state/restore_guard.sql.h"

#define GUARD "trailhub_refuses_rows_of_a_dump"

/* Of restore_guard.sql. */
enum {
    LABEL,
    SOURCE_OID,
    IS_GONE,
    NEW_FILE_RELATION,
    WRITER,
    SCHEMA,
    NAME
};

static GHashTable *lasting_set(Target *target, const char *name)
{
    GData **data = &target->options->driver_data;

    if (g_datalist_get_data(data, name) == NULL) {
        g_datalist_set_data_full(data, name, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    }
    return g_datalist_get_data(data, name);
}

void restore_guard_attach(Target *target)
{
    pg_target(target)->were_live = lasting_set(target, "were live");
    pg_target(target)->emptied = lasting_set(target, "emptied");
}

/* VACUUM FULL, CLUSTER and pg_repack create a new file too, but then the rows are older than the file. */
static bool was_truncated(Target *target, const PGresult *tables, int row, bool *answer, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT FROM %s WHERE tableoid = $1 AND age(xmin) > age($2::xid) LIMIT 1",
                                           PQgetvalue(tables, row, LABEL));
    g_autoptr(PGresult) older =
        table_owners_check_named(pg_database(target), PQgetvalue(tables, row, SCHEMA), PQgetvalue(tables, row, NAME),
                                 error)
            ? pg_query(target, sql,
                       PARAMETERS(PQgetvalue(tables, row, NEW_FILE_RELATION), PQgetvalue(tables, row, WRITER)), error)
            : NULL;

    *answer = older != NULL && PQntuples(older) == 0;
    return older != NULL;
}

static bool check_table(Target *target, const PGresult *tables, int row, bool *has_changed, GError **error)
{
    void *oid = GUINT_TO_POINTER((uint32_t)result_integer(tables, row, SOURCE_OID));
    const char *label = PQgetvalue(tables, row, LABEL);
    bool is_emptied = false;

    g_hash_table_add(pg_target(target)->were_live, oid);
    *has_changed = *has_changed || result_bool(tables, row, IS_GONE);
    if (PQgetisnull(tables, row, NEW_FILE_RELATION)) {
        g_hash_table_remove(pg_target(target)->emptied, oid);
    } else if (!was_truncated(target, tables, row, &is_emptied, error)) {
        return false;
    }
    if (!is_emptied) {
        return true;
    }
    load_reason_log(target->who, label, PB__LOAD_REASON__TARGET_TRUNCATED, NULL);
    g_hash_table_add(pg_target(target)->emptied, oid);
    *has_changed = true;
    return pg_execute(target, "UPDATE trailhub.tables SET state = 'awaiting' WHERE label = $1", PARAMETERS(label),
                      error);
}

bool restore_guard_check(Target *target, const char *labels, bool *has_changed, GError **error)
{
    if (pg_target(target)->were_live == NULL) {
        return true;
    }
    g_autoptr(PGresult) tables = pg_query(target, RESTORE_GUARD_SQL, PARAMETERS(target->source, labels), error);
    bool ok = tables != NULL;
    for (int row = 0; ok && row < PQntuples(tables); row++) {
        ok = check_table(target, tables, row, has_changed, error);
    }
    return ok;
}

bool restore_guard_expect_new_file(Target *target, const char *label, GError **error)
{
    g_hash_table_add(pg_target(target)->labels_to_check, g_strdup(label));
    return pg_write(target,
                    "UPDATE trailhub.tables SET layouts = layouts - ('file ' || relation::oid) WHERE label = $1",
                    PARAMETERS(label), error);
}

/* Every dump begins with these two settings. A dump adds a NOT VALID constraint only after its rows, so a dump of this
 * table can still be restored elsewhere. */
bool restore_guard_protect_table(Target *target, const Pb__Table *table, TableState state, GError **error)
{
    const PgTarget *pg = pg_target(target);
    g_autoptr(GError) refusal = NULL;

    if (target->options->halts_on_ddl ||
        !g_hash_table_contains(state == TABLE_UNKNOWN ? pg->were_live : pg->emptied, GUINT_TO_POINTER(table->oid))) {
        return true;
    }
    g_autofree char *sql =
        g_strdup_printf("ALTER TABLE ONLY %s DROP CONSTRAINT IF EXISTS " GUARD ", ADD CONSTRAINT " GUARD " CHECK "
                        "(current_setting('check_function_bodies') = 'on' OR current_setting('search_path') <> '') NO "
                        "INHERIT NOT VALID",
                        table->label);
    if (!ddl_try(target, sql, &refusal, error)) {
        return false;
    }
    if (refusal != NULL) {
        log_info(target->who, "cannot keep a dump from adding rows to %s: %s", table->label, refusal->message);
    }
    return true;
}
