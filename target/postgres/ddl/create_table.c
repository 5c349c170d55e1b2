#include "target/postgres/ddl/create_table.h"

#include "base/log.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/ddl/row_security.h"
#include "target/postgres/session/ddl_script.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/describe.h"

enum {
    FIRST_WITH_VIRTUAL_COLUMNS = 180000
};

static bool make_plain(Target *target, const Pb__Table *table, Pb__ColumnDefinition *column, const char *why,
                       GError **error)
{
    if (!generated_check_sent(table, column, why, error)) {
        return false;
    }
    log_info(target->who, "makes %s of %s a plain column, not one generated as %s: %s", column->name, table->label,
             column->generation, why);
    message_take_text(&column->generation, NULL);
    return true;
}

/* Tries the table with no generated column but `kept`, which may be NULL. */
static bool dry_run_table(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                          const Pb__ColumnDefinition *kept, GError **refusal, GError **error)
{
    g_autoptr(Pb__TableDefinition) trial = message_copy(definition);

    for (size_t i = 0; i < trial->n_columns; i++) {
        if (definition->columns[i] != kept) {
            message_take_text(&trial->columns[i]->generation, NULL);
        }
    }
    g_autofree char *sql = definition_table_sql(table, trial);
    return ddl_dry_run(target, sql, refusal, error);
}

/* Makes plain columns of those whose expressions the target refuses. Does nothing if it refuses the table itself. */
static bool drop_refused_expressions(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                     GError **error)
{
    g_autoptr(GError) of_table = NULL;
    bool ok = dry_run_table(target, table, definition, NULL, &of_table, error);

    for (size_t i = 0; ok && of_table == NULL && i < definition->n_columns; i++) {
        Pb__ColumnDefinition *column = definition->columns[i];
        g_autoptr(GError) refusal = NULL;
        ok = column->generation[0] == '\0' ||
             (dry_run_table(target, table, definition, column, &refusal, error) &&
              (refusal == NULL || make_plain(target, table, column, refusal->message, error)));
    }
    return ok;
}

static bool make_table(Target *target, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool generates = false;

    for (size_t i = 0; i < definition->n_columns; i++) {
        Pb__ColumnDefinition *column = definition->columns[i];
        if (column->obstacle[0] != '\0' && !make_plain(target, table, column, column->obstacle, error)) {
            return false;
        }
        if (column->is_virtual && PQserverVersion(pg_database(target)->connection) < FIRST_WITH_VIRTUAL_COLUMNS) {
            log_info(target->who, "stores the virtual column %s of %s", column->name, table->label);
            column->is_virtual = false;
        }
        generates = generates || column->generation[0] != '\0';
    }
    g_autofree char *sql = definition_table_sql(table, definition);
    if (!(generates ? ddl_try(target, sql, &refusal, error) : ddl_run(target, sql, error)) ||
        (refusal != NULL && !drop_refused_expressions(target, table, definition, error))) {
        return false;
    }
    g_autofree char *plainer = refusal != NULL ? definition_table_sql(table, definition) : NULL;
    return refusal == NULL || ddl_run(target, plainer, error);
}

/* A mapped column has the type of its expression. It replaces the column of the same name, or else comes last. */
static void add_computed(Pb__TableDefinition *definition, const MapExpression *computation)
{
    Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);

    column->name = g_strdup(computation->mapped->column);
    column->type = g_strdup(computation->type);
    for (size_t i = 0; i < definition->n_columns; i++) {
        if (strcmp(definition->columns[i]->name, column->name) == 0) {
            column->attnum = definition->columns[i]->attnum;
            message_free(definition->columns[i]);
            definition->columns[i] = column;
            return;
        }
    }
    MESSAGE_APPEND(definition, columns, column);
}

bool create_table_check_allowed(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                                GError **error)
{
    g_autoptr(DdlScript) script = ddl_script_new(table->label);

    if (!target->options->halts_on_ddl) {
        return true;
    }
    g_autofree char *creation = definition_table_sql(table, definition);
    ddl_script_add(script, STEP_SHOWN, "%s", creation);
    for (size_t i = 0; i < definition->n_indexes; i++) {
        g_autofree char *index = definition_index_sql(table, definition->indexes[i], false);
        ddl_script_add(script, STEP_SHOWN, "%s", index);
    }
    row_policies_show(table, definition, script);
    return ddl_script_run(script, target, error);
}

bool create_table_bare(Target *target, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    Database *database = pg_wait(target, error);
    g_autoptr(CompiledMap) mapping =
        database != NULL && table->n_map > 0 ? map_compile(database, table, NULL, error) : NULL;

    for (size_t i = 0; mapping != NULL && i < table->n_map; i++) {
        add_computed(definition, &mapping->expressions[i]);
    }
    return database != NULL && (table->n_map == 0 || mapping != NULL) && make_table(target, table, definition, error) &&
           pg_wait(target, error) != NULL && generated_check_created(pg_database(target), table, definition, error) &&
           created_object_add(target, "table", table->schema, table->name, error);
}

bool placeholder_table_create(Target *target, Pb__Need *row_type, GError **error)
{
    g_autoptr(Pb__Table) table = MESSAGE_NEW(table);
    Pb__TableDefinition definition = PB__TABLE_DEFINITION__INIT;

    table->schema = g_strdup(row_type->schema);
    table->name = g_strdup(row_type->name);
    table->label = g_strdup(row_type->label);
    definition.columns = row_type->columns;
    definition.n_columns = row_type->n_columns;
    return make_table(target, table, &definition, error) &&
           created_object_add(target, PLACEHOLDER_KIND, table->schema, table->name, error);
}

/* Sets `*own_name`, unless the target refuses the index. */
static bool try_index(Target *target, const Pb__Table *table, const Pb__IndexDefinition *index, char **own_name,
                      GError **refusal, GError **error)
{
    g_autofree char *name = quoted_table(table->schema, index->name);
    g_autoptr(PGresult) before = pg_query(
        target,
        "SELECT to_regclass($1) IS NOT NULL, ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = $2::regclass)",
        PARAMETERS(name, table->label), error);

    if (before == NULL) {
        return false;
    }
    g_autofree char *sql = definition_index_sql(table, index, result_bool(before, 0, 0));
    if (!ddl_try(target, sql, refusal, error) || *refusal != NULL) {
        return *refusal != NULL || error_prefix(error, "building %s: ", index->name);
    }
    g_autoptr(PGresult) made = pg_query(target,
                                        "SELECT min(x.relname::text) FROM pg_index JOIN pg_class x ON x.oid = "
                                        "indexrelid WHERE indrelid = $1::regclass AND indexrelid <> ALL ($2)",
                                        PARAMETERS(table->label, PQgetvalue(before, 0, 1)), error);
    message_take_text(own_name, made != NULL ? result_copy(made, 0, 0) : NULL);
    return made != NULL && created_object_add(target, "index", table->schema, *own_name, error);
}

/* The rows do not depend on an index, so a weaker one or none is accepted. That clears `*is_exact`. */
static bool make_index(Target *target, const Pb__Table *table, Pb__IndexDefinition *index, bool *is_exact,
                       GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GError) second_refusal = NULL;
    Pb__IndexDefinition lenient = PB__INDEX_DEFINITION__INIT;

    if (index->obstacle[0] == '\0' && !try_index(target, table, index, &index->own_name, &refusal, error)) {
        return false;
    }
    const char *why = refusal != NULL ? refusal->message : index->obstacle;
    if (why[0] == '\0') {
        return true;
    }
    *is_exact = false;
    lenient.name = index->name;
    lenient.definition = index->lenient;
    if (index->lenient[0] != '\0' && !try_index(target, table, &lenient, &index->own_name, &second_refusal, error)) {
        return false;
    }
    log_info(target->who, "%s the index %s of %s: %s",
             index->lenient[0] != '\0' && second_refusal == NULL ? "enforces no constraint with" : "does without",
             index->name, table->label, why);
    return true;
}

/* Without a B-tree on the key, each batch would scan the table. */
static bool make_key_index(Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(PgRelation) relation = NULL;
    g_autofree char *name = g_strconcat(table->name, "_trailhub_key", NULL);
    Pb__IndexDefinition index = PB__INDEX_DEFINITION__INIT;
    bool is_made = true;

    if (pg_wait(target, error) == NULL || !relation_describe(pg_database(target), table, &relation, error)) {
        return false;
    }
    if (relation == NULL || relation->base.has_key_index || relation->base.key_count == 0) {
        return true;
    }
    g_autofree char *key = relation_key_list(relation);
    g_autofree char *columns = g_strdup_printf("(%s)", key);
    index.name = name;
    index.definition = columns;
    const bool ok = make_index(target, table, &index, &is_made, error);
    message_take_text(&index.own_name, NULL);
    return ok;
}

bool create_table_indexes(Target *target, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    /* A declared key may have no index on the source, and one WITHOUT OVERLAPS has a GiST. */
    bool key_is_indexed = !table->key_is_loose && table->n_map == 0;
    bool is_ours = false;

    for (size_t i = 0; i < definition->n_indexes; i++) {
        Pb__IndexDefinition *index = definition->indexes[i];
        key_is_indexed = key_is_indexed && (!index->is_unique || g_str_has_prefix(index->lenient, "USING btree "));
        if (index->is_due && !make_index(target, table, index, &key_is_indexed, error)) {
            return false;
        }
        index->is_due = false;
    }
    return table->n_key == 0 || key_is_indexed || target->options->halts_on_ddl ||
           (created_object_exists(target, "table", table->schema, table->name, &is_ours, error) &&
            (!is_ours || make_key_index(target, table, error)));
}
