#include "target/postgres/ddl/rename_table.h"

#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/ddl/name_conflicts.sql.h"
#include "target/postgres/diff/schema_diff.h"
#include "target/postgres/session/ddl_script.h"
#include "target/postgres/state/stored_tables.h"
#include "target/table_moves.h"

typedef struct {
    const char *label; /* as stored */
    const StoredTableState *stored;
    const Pb__Table *table;
    PGresult *conflicts; /* from name_conflicts.sql */
} TableRename;

/* Of name_conflicts.sql. */
enum {
    CONFLICT_OID,
    CONFLICT_KIND,
    CONFLICT_LABEL,
    CONFLICT_NAME,
    CONFLICT_SPARE_NAME
};

/* PostgreSQL would silently drop the site's columns, indexes and triggers with the table. */
static void guard_additions(DdlScript *script, const char *label, const Pb__TableDefinition *definition)
{
    g_autoptr(GString) columns = array_new();
    g_autoptr(GString) indexes = array_new();

    for (size_t i = 0; definition != NULL && i < definition->n_columns; i++) {
        array_add(columns, definition->columns[i]->name);
    }
    for (size_t i = 0; definition != NULL && i < definition->n_indexes; i++) {
        array_add(indexes, definition->indexes[i]->own_name);
    }
    g_autofree char *our_columns = quoted_literal(columns->str);
    g_autofree char *our_indexes = quoted_literal(indexes->str);
    g_autofree char *table = quoted_literal(label);
    ddl_script_add(script, STEP_GUARD,
                   "SELECT own.* FROM CAST(%s AS regclass) AS t, LATERAL ("
                   "SELECT 'column ' || quote_ident(attname) FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND "
                   "NOT attisdropped AND attname <> ALL (%s::name[]) "
                   "UNION ALL SELECT 'index ' || x.oid::regclass FROM pg_index JOIN pg_class x ON x.oid = indexrelid "
                   "WHERE indrelid = t AND relname <> ALL (%s::name[]) AND relname !~ '_trailhub_key$' "
                   "UNION ALL SELECT 'trigger ' || quote_ident(tgname) FROM pg_trigger WHERE tgrelid = t AND NOT "
                   "tgisinternal) AS own",
                   table, our_columns, our_indexes);
}

/* A table that the site created keeps its rows, like one that has left the configuration. With `ddl: stop`, the
 * operator keeps a table by renaming it. */
static bool may_drop(Target *target, const char *label, const StoredTableState *stored, bool *may, GError **error)
{
    if (!target->options->halts_on_ddl) {
        return created_object_exists(target, "table", stored->schema, stored->name, may, error);
    }
    return result_has_rows(pg_query(target, "SELECT WHERE to_regclass($1) = $2::oid",
                                    PARAMETERS(label, bigint(stored->relation_oid).text), error),
                           may);
}

bool drop_created_table(Target *target, const char *label, const StoredTableState *stored, bool *is_gone,
                        GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(label);
    g_autoptr(Pb__TableDefinition) definition = NULL;

    if (!may_drop(target, label, stored, is_gone, error) || !*is_gone ||
        !stored_definition_read(target, label, &definition, error)) {
        return *error == NULL;
    }
    guard_additions(script, label, definition);
    schema_diff_keep_sequences(script, label, 0, target->source);
    ddl_script_add(script, STEP_REQUIRED, "DROP TABLE %s", label);
    return ddl_script_run(script, target, error) && stored_table_mark_equal(target, label, error) &&
           stored_table_forget(target, stored, error);
}

static bool add_move(Target *target, DdlScript *script, const TableRename *move, const char *schema, const char *name,
                     GError **error)
{
    enum {
        SCHEMA,
        NAME,
        HAS_SCHEMA
    };
    g_autoptr(PGresult) now =
        pg_query(target,
                 "SELECT nspname, relname, EXISTS (SELECT FROM pg_namespace WHERE nspname = $2) FROM pg_class c "
                 "JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1",
                 PARAMETERS(bigint(move->stored->relation_oid).text, schema), error);

    if (PQntuples(now) == 0) {
        return now != NULL;
    }
    g_autofree char *from = quoted_table(PQgetvalue(now, 0, SCHEMA), PQgetvalue(now, 0, NAME));
    g_autofree char *between = quoted_table(schema, PQgetvalue(now, 0, NAME));
    g_autofree char *new_schema = quoted_identifier(schema);
    g_autofree char *new_name = quoted_identifier(name);
    if (!result_bool(now, 0, HAS_SCHEMA)) {
        ddl_script_add(script, STEP_REQUIRED, "CREATE SCHEMA %s", new_schema);
        ddl_script_needs_schema(script, NULL);
    }
    if (strcmp(PQgetvalue(now, 0, SCHEMA), schema) != 0) {
        ddl_script_add(script, STEP_REQUIRED, "ALTER TABLE %s SET SCHEMA %s", from, new_schema);
        ddl_script_needs_owner(script, "TABLE", move->label);
        ddl_script_needs_schema(script, schema);
    }
    if (strcmp(PQgetvalue(now, 0, NAME), name) != 0) {
        ddl_script_add(script, STEP_REQUIRED, "ALTER TABLE %s RENAME TO %s", between, new_name);
        ddl_script_needs_owner(script, "TABLE", move->label);
        ddl_script_needs_schema(script, schema);
    }
    return true;
}

static bool move_table(Target *target, const TableRename *move, Pb__Alias to, bool moves_relation, GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(move->label);

    return (!moves_relation || add_move(target, script, move, to.schema, to.name, error)) &&
           ddl_script_run(script, target, error) &&
           stored_table_rename(target, move->stored->relation_oid, &to, table_source(move->table).label, error);
}

static bool rename_conflict(Target *target, const TableRename *move, int row, const char *label, int new_name,
                            GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(move->label);
    g_autofree char *name = quoted_identifier(PQgetvalue(move->conflicts, row, new_name));

    ddl_script_add(script, STEP_REQUIRED, "ALTER %s %s RENAME TO %s", PQgetvalue(move->conflicts, row, CONFLICT_KIND),
                   label, name);
    return ddl_script_run(script, target, error);
}

/* A table's indexes and sequences move with it to another schema, where their names may be taken. */
static bool rename_conflicts(Target *target, TableRename *move, GError **error)
{
    move->conflicts = pg_query(target, NAME_CONFLICTS_SQL,
                               PARAMETERS(bigint(move->stored->relation_oid).text, move->table->schema), error);
    bool ok = move->conflicts != NULL;

    for (int row = 0; ok && row < PQntuples(move->conflicts); row++) {
        ok = rename_conflict(target, move, row, PQgetvalue(move->conflicts, row, CONFLICT_LABEL), CONFLICT_SPARE_NAME,
                             error);
    }
    return ok;
}

/* The stored definition identifies a spoke's indexes by their names. */
static bool keep_spare_name(Target *target, const TableRename *move, int row, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = NULL;

    if (!stored_definition_read(target, move->table->label, &definition, error) || definition == NULL) {
        return *error == NULL;
    }
    for (size_t i = 0; i < definition->n_indexes; i++) {
        if (strcmp(definition->indexes[i]->own_name, PQgetvalue(move->conflicts, row, CONFLICT_NAME)) == 0) {
            message_take_text(&definition->indexes[i]->own_name,
                              result_copy(move->conflicts, row, CONFLICT_SPARE_NAME));
        }
    }
    return stored_definition_set(target, move->table->label, definition, error);
}

static bool restore_names(Target *target, const TableRename *move, GError **error)
{
    bool ok = true;

    for (int row = 0; ok && row < PQntuples(move->conflicts); row++) {
        g_autofree char *name = quoted_table(move->table->schema, PQgetvalue(move->conflicts, row, CONFLICT_NAME));
        g_autoptr(PGresult) now = pg_query(target, "SELECT $1::oid::regclass WHERE to_regclass($2) IS NULL",
                                           PARAMETERS(PQgetvalue(move->conflicts, row, CONFLICT_OID), name), error);

        ok = now != NULL &&
             (PQntuples(now) > 0 ? rename_conflict(target, move, row, PQgetvalue(now, 0, 0), CONFLICT_NAME, error)
                                 : keep_spare_name(target, move, row, error));
    }
    return ok;
}

/* A table first gets a temporary name if it changes its schema, or if there are several, which may be swapping names.
 * With `ddl: stop`, only the stored entries get such names. */
static bool move_tables(Target *target, const GArray *moves, GError **error)
{
    const bool halts = target->options->halts_on_ddl;
    bool ok = true;

    for (guint i = 0; ok && i < moves->len; i++) {
        const TableRename *move = &g_array_index(moves, TableRename, i);
        g_autofree char *spare = g_strdup_printf("trailhub renames %u", move->stored->relation_oid);
        ok = (moves->len == 1 && strcmp(move->stored->schema, move->table->schema) == 0) ||
             move_table(target, move, (Pb__Alias){.schema = move->stored->schema, .name = spare, .label = spare},
                        !halts, error);
    }
    for (guint i = 0; ok && i < moves->len; i++) {
        TableRename *move = &g_array_index(moves, TableRename, i);
        ok = (halts || rename_conflicts(target, move, error)) &&
             move_table(target, move, table_target(move->table), true, error);
    }
    for (guint i = 0; ok && i < moves->len; i++) {
        ok = restore_names(target, &g_array_index(moves, TableRename, i), error);
    }
    return ok;
}

bool rename_tables(Target *target, const Pb__Cut *cut, GHashTable *stored, bool *has_changed, GError **error)
{
    g_autoptr(GArray) planned =
        table_moves_plan(target, cut, stored, &(TableMover){.drop = drop_created_table}, has_changed, error);
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(TableRename));

    for (guint i = 0; planned != NULL && i < planned->len; i++) {
        const TableMove *move = &g_array_index(planned, TableMove, i);
        g_array_append_vals(moves, &(TableRename){move->label, move->stored, move->table, NULL}, 1);
    }
    const bool ok = planned != NULL && move_tables(target, moves, error);
    for (guint i = 0; i < moves->len; i++) {
        PQclear(g_array_index(moves, TableRename, i).conflicts);
    }
    return ok;
}
