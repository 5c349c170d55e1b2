#include "capture/snapshot/table_copy.h"

#include "base/clock.h"
#include "capture/common/table_reader.h"
#include "capture/snapshot/descendants.sql.h"
#include "capture/snapshot/lock_holder.sql.h"
#include "capture/snapshot/snapshot_check.sql.h"
#include "capture/snapshot/snapshot_labels.sql.h"
#include "plan/capture_config.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition.h"
#include "proto/message.h"

#define ALTERED_CAUSE "was altered, renamed or dropped on the source after the snapshot was taken"

enum {
    SHORTEST_LOCK_MS = 10,
    LONGEST_LOCK_MS = 1000
};

/* If the snapshot can no longer read the table, sets `*cause` to a sentence that lacks only the table's name. */
static bool lock_and_check(TableCopy *copy, const Pb__Table *table, const char **cause, GError **error)
{
    const int64_t began_ms = clock_ms();
    g_autoptr(GString) locks = g_string_new(NULL);
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) names = array_new();

    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        const Pb__Leaf *leaf = table->on_source->leaves[i];
        g_autofree char *name = quoted_table(leaf->schema, leaf->name);

        g_string_append_printf(locks, "LOCK TABLE ONLY %s IN ACCESS SHARE MODE; ", name);
        array_add(names, name);
        array_add_number(oids, leaf->oid);
    }
    if (!snapshot_reader_start_over(copy->reader, CLAMP(copy->lock_wait_ms, SHORTEST_LOCK_MS, LONGEST_LOCK_MS),
                                    locks->str, error)) {
        copy->lock_wait_ms -= clock_ms() - began_ms;
        return false;
    }
    g_autoptr(PGresult) check = database_query_prepared(
        copy->reader->database, SNAPSHOT_CHECK_SQL, PARAMETERS(oids->str, names->str, bigint(table->oid).text), error);
    if (check != NULL && !result_bool(check, 0, 0)) {
        *cause = "was truncated or rewritten on the source after the snapshot was taken";
    } else if (check != NULL && !result_bool(check, 0, 1)) {
        *cause = ALTERED_CAUSE;
    }
    return check != NULL;
}

static bool check_labels(Database *database, const Pb__Table *table, const char **cause, GError **error)
{
    bool has_labels = false;

    for (size_t i = 0; i < table->n_columns; i++) {
        has_labels = has_labels || table->columns[i]->n_labels > 0;
    }
    if (!has_labels) {
        return true;
    }
    g_autoptr(PGresult) changed = database_query_prepared(database, SNAPSHOT_LABELS_SQL, PARAMETERS(NULL), error);
    *cause =
        changed != NULL && result_bool(changed, 0, 0) ? "has an enum, and a label was renamed during the copy" : NULL;
    return changed != NULL;
}

/* The query locks each relation and all its indexes, and the server's lock table is shared with the application. */
enum {
    MOST_RELATIONS = 200
};

/* Lets `verify` read a table through its parent. PostgreSQL then decides which partitions and children belong to it,
 * which checks the plan's list of leaves.
 *
 * Sets `*from` to a FROM clause, without its keyword, for all the table's rows in the connection's snapshot. Leaves it
 * NULL if the leaves must be read one by one: the table has no descendants or too many, a child has its own entry, or
 * the user may not read the parent. */
static bool parent_query_make(Database *database, const Pb__Spec *spec, const Pb__Table *table, char **from,
                              GError **error)
{
    enum {
        OID,
        SCHEMA,
        NAME,
        IS_ITS_OWN,
        IS_READABLE
    };
    g_autofree char *oid = g_strdup_printf("%u", table->oid);
    g_autoptr(PGresult) tree = database_query_prepared(database, DESCENDANTS_SQL, PARAMETERS(oid, table->label), error);
    g_autoptr(GString) oids = array_new();
    bool can_read = PQntuples(tree) > 1 && PQntuples(tree) <= MOST_RELATIONS;

    for (int row = 0; can_read && row < PQntuples(tree); row++) {
        array_add(oids, PQgetvalue(tree, row, OID));
        can_read = result_bool(tree, row, IS_READABLE) &&
                   (result_bool(tree, row, IS_ITS_OWN) ||
                    spec_entry(spec, PQgetvalue(tree, row, SCHEMA), PQgetvalue(tree, row, NAME)) == NULL);
    }
    /* Without this condition, the query would also read the older rows of a table that was attached after the
     * snapshot. */
    *from = can_read ? g_strdup_printf("%s WHERE tableoid = ANY ('%s')", table->label, oids->str) : NULL;
    return tree != NULL;
}

static bool copy_rows(const TableCopy *copy, const Pb__Table *table, GError **error)
{
    Database *database = copy->reader->database;
    g_autofree char *parent = NULL;
    bool copied = copy->cut->purpose != PB__PURPOSE__VERIFY ||
                  parent_query_make(database, copy->cut->plan->spec, table, &parent, error);
    TableRead read = {table, .column_count = table->n_columns, .fraction = 1, .from = parent};

    if (parent != NULL) {
        return table_read(database, &read, copy->take_row, copy->context, error);
    }
    for (size_t i = 0; copied && i < table->on_source->n_leaves; i++) {
        read.leaf = table->on_source->leaves[i];
        copied = table_read(database, &read, copy->take_row, copy->context, error);
    }
    return copied;
}

static bool copy_locked(const TableCopy *copy, const Pb__Table *table, const char **cause, GError **error)
{
    Database *database = copy->reader->database;
    g_autoptr(Pb__TableDefinition) definition = copy->cut->purpose == PB__PURPOSE__LOAD
                                                    ? definition_read(database, table, error)
                                                    : MESSAGE_NEW(table_definition);

    return definition != NULL && copy->take_definition(copy->context, definition, error) &&
           copy_rows(copy, table, error) && check_labels(database, table, cause, error);
}

char *table_copy_locked_cause(const Pb__Table *table, const char *holder)
{
    return g_strconcat(table->label, " is locked on the source by ", holder, NULL);
}

static char *describe_lock(SnapshotReader *reader, const Pb__Table *table, GError **error)
{
    const int waiter = lock_watchdog_waiter(reader->watchdog);
    g_autoptr(GString) oids = array_new();

    if (waiter != 0) {
        return g_strdup_printf("the copy of %s makes way for pid %d, which waits for a lock on it", table->label,
                               waiter);
    }
    array_add_number(oids, table->oid);
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        array_add_number(oids, table->on_source->leaves[i]->oid);
    }
    g_autoptr(PGresult) holder = snapshot_reader_start_over(reader, SHORTEST_LOCK_MS, "", error)
                                     ? database_query(reader->database, LOCK_HOLDER_SQL, PARAMETERS(oids->str), error)
                                     : NULL;
    return holder == NULL
               ? NULL
               : table_copy_locked_cause(table, PQntuples(holder) > 0 ? PQgetvalue(holder, 0, 0) : "another session");
}

/* The next plan will not have that name, so a new try works. */
static bool has_used_old_name(const Database *database)
{
    return database != NULL &&
           (database_failed_with(database, UNDEFINED_TABLE) || database_failed_with(database, UNDEFINED_COLUMN) ||
            database_failed_with(database, UNDEFINED_SCHEMA));
}

bool table_copy_run(TableCopy *copy, const Pb__Table *table, char **busy_cause, GError **error)
{
    g_autoptr(GError) failure = NULL;
    const char *cause = NULL;

    if (lock_and_check(copy, table, &cause, &failure) &&
        (cause != NULL || copy_locked(copy, table, &cause, &failure))) {
        *busy_cause = cause != NULL ? g_strconcat(table->label, " ", cause, NULL) : NULL;
        return true;
    }
    if (snapshot_reader_met_lock(copy->reader) && !latch_is_cancelled(copy->reader->latch)) {
        *busy_cause = describe_lock(copy->reader, table, error);
    } else if (has_used_old_name(copy->reader->database)) {
        *busy_cause = g_strconcat(table->label, " " ALTERED_CAUSE, NULL);
    } else {
        error_pass(error, &failure);
    }
    return *busy_cause != NULL || error_prefix(error, "reading %s on the source: ", table->label);
}
