#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/compat/type_fit.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"
#include "target/postgres/diff/schema_diff.h"

typedef struct {
    const SchemaDiff *diff;
    DdlScript *script;
    const char *label;
    GHashTable *present; /* the target's columns by name, after the statements so far */
} ColumnDiff;

/* Columns are matched by attnum. They are matched by name if the source has dropped and created the table again. */
static Pb__ColumnDefinition *find_same(const SchemaDiff *diff, const Pb__TableDefinition *definition,
                                       const Pb__ColumnDefinition *column)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        Pb__ColumnDefinition *other = definition->columns[i];
        if (diff->previous->oid == diff->table->oid && column->attnum != 0 ? other->attnum == column->attnum
                                                                           : strcmp(other->name, column->name) == 0) {
            return other;
        }
    }
    return NULL;
}

static bool needs_other_type(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                             const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own)
{
    const bool suffices =
        strcmp(wanted->type, own->type) == 0 || (!previous->is_own && type_holds(wanted->base_type, own->base_type));

    /* If the source has replaced a type, the target's old type has been renamed. */
    return !suffices &&
           (strcmp(wanted->type, previous->type) != 0 || (diff->is_loading && type_is_user_defined(own->type)));
}

bool schema_diff_leaves_user_type(const SchemaDiff *diff, const char *column)
{
    const Pb__ColumnDefinition *wanted = definition_find_column(diff->wanted, column);
    const Pb__ColumnDefinition *previous = wanted != NULL ? find_same(diff, diff->previous, wanted) : NULL;
    const Pb__ColumnDefinition *own = previous != NULL ? definition_find_column(diff->own, previous->name) : NULL;

    return own != NULL && type_is_user_defined(own->type) && needs_other_type(diff, wanted, previous, own);
}

bool schema_diff_regenerates(const SchemaDiff *diff, const char *column)
{
    const Pb__ColumnDefinition *wanted = definition_find_column(diff->wanted, column);
    const Pb__ColumnDefinition *previous = wanted != NULL ? find_same(diff, diff->previous, wanted) : NULL;
    const Pb__ColumnDefinition *own =
        previous != NULL && previous->is_own ? definition_find_column(diff->own, previous->name) : NULL;

    if (own == NULL || own->generation[0] == '\0' || wanted->generation[0] == '\0') {
        return false;
    }
    /* A new expression is applied only by a load. Without one, the text differs at most in the names of columns. */
    bool does = schema_diff_leaves_user_type(diff, column) ||
                (diff->is_loading && strcmp(wanted->generation, previous->generation) != 0 &&
                 strcmp(wanted->generation, own->generation) != 0);
    for (size_t i = 0; !does && i < wanted->n_inputs; i++) {
        does = schema_diff_leaves_user_type(diff, wanted->inputs[i]);
    }
    return does;
}

static bool keeps_column(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted)
{
    const Pb__ColumnDefinition *previous = find_same(diff, diff->previous, wanted);
    const Pb__ColumnDefinition *own = definition_find_column(diff->own, wanted->name);

    return previous != NULL && strcmp(wanted->name, previous->name) == 0 && (previous->not_null || !wanted->not_null) &&
           (strcmp(wanted->collation, previous->collation) == 0 || diff->previous->lacks_defaults) &&
           (own == NULL || !needs_other_type(diff, wanted, previous, own)) &&
           !schema_diff_regenerates(diff, wanted->name);
}

bool schema_diff_keeps_columns(const SchemaDiff *diff)
{
    bool keeps = diff->previous != NULL;

    for (size_t i = 0; keeps && i < diff->wanted->n_columns; i++) {
        keeps = keeps_column(diff, diff->wanted->columns[i]);
    }
    for (size_t i = 0; keeps && i < diff->previous->n_columns; i++) {
        const Pb__ColumnDefinition *previous = diff->previous->columns[i];
        keeps = previous->attnum == 0 || find_same(diff, diff->wanted, previous) != NULL;
    }
    for (size_t i = 0; keeps && i < diff->own->n_columns; i++) {
        keeps = strstr(diff->own->columns[i]->type, REPLACED_TYPE_PREFIX) == NULL;
    }
    return keeps;
}

static bool is_mapped(const ColumnDiff *columns, const Pb__ColumnDefinition *column)
{
    return column->attnum == 0 || table_mapped_column(columns->diff->table, column->name) != NULL;
}

static void alter_column(const ColumnDiff *columns, DdlStepKind kind, const char *name, const char *clause)
{
    g_autofree char *quoted = quoted_identifier(name);

    ddl_script_add(columns->script, kind, "ALTER TABLE %s ALTER COLUMN %s %s", columns->label, quoted, clause);
}

/* PostgreSQL would silently drop the site's indexes and constraints with the column. */
static void guard_dependents(const ColumnDiff *columns, const Pb__ColumnDefinition *own)
{
    const Pb__TableDefinition *previous = columns->diff->previous;
    g_autoptr(GString) ours = array_new();

    for (size_t i = 0; i < previous->n_indexes; i++) {
        array_add(ours, previous->indexes[i]->own_name);
    }
    /* On PostgreSQL 14, a generated column has the same kind of dependency on its inputs. */
    for (size_t i = 0; i < previous->n_columns; i++) {
        if (previous->columns[i]->is_own || columns->diff->halts) {
            array_add(ours, previous->columns[i]->name);
        }
    }
    g_autofree char *names = quoted_literal(ours->str);
    g_autofree char *table = quoted_literal(columns->label);
    ddl_script_add(
        columns->script, STEP_GUARD,
        "SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend, LATERAL (SELECT relname FROM pg_class "
        "WHERE tableoid = classid AND oid = objid AND objsubid = 0 "
        "AND relkind <> 'S' AND relname !~ '_trailhub_key$' UNION ALL SELECT attname FROM pg_attribute "
        "WHERE (classid, objid, objsubid) = (refclassid, attrelid, attnum) UNION ALL SELECT conname FROM pg_constraint "
        "WHERE tableoid = classid AND oid = objid AND contype <> 'n') o(name) "
        "WHERE refclassid = 'pg_class'::regclass AND refobjid = %s::regclass AND refobjsubid = %u AND name "
        "<> ALL (%s::name[])",
        table, own->attnum, names);
}

static void drop_column(const ColumnDiff *columns, const Pb__ColumnDefinition *own, const char *name)
{
    g_autofree char *quoted = quoted_identifier(name);

    guard_dependents(columns, own);
    schema_diff_keep_sequences(columns->script, columns->label, own->attnum, columns->diff->source);
    ddl_script_add(columns->script, STEP_REQUIRED, "ALTER TABLE %s DROP COLUMN %s", columns->label, quoted);
    g_hash_table_remove(columns->present, name);
}

/* PostgreSQL refuses DROP NOT NULL on a column of the replica identity's index, so that identity becomes FULL first. */
static void drop_not_null(const ColumnDiff *columns, const char *name)
{
    g_autoptr(GString) body = g_string_new("DECLARE owner regclass := ");

    quote_literal(body, columns->label);
    quote_literal(
        g_string_append(body,
                        "; BEGIN IF EXISTS (SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid "
                        "AND attnum = ANY (indkey::int2[]) WHERE indrelid = owner AND indisreplident AND attname = "),
        name);
    g_string_append(body, ") THEN EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', owner); END IF; END");
    g_autofree char *literal = quoted_literal(body->str);
    if (!columns->diff->halts) {
        ddl_script_add(columns->script, STEP_REQUIRED, "DO %s", literal);
    }
    alter_column(columns, STEP_REQUIRED, name, "DROP NOT NULL");
}

static void drop_columns(const ColumnDiff *columns)
{
    const SchemaDiff *diff = columns->diff;

    /* Backwards, because a generated column usually comes after its inputs. */
    for (size_t i = diff->previous->n_columns; i-- > 0;) {
        const Pb__ColumnDefinition *previous = diff->previous->columns[i];
        const Pb__ColumnDefinition *own = g_hash_table_lookup(columns->present, previous->name);
        const Pb__ColumnDefinition *wanted = find_same(diff, diff->wanted, previous);
        if (own == NULL || is_mapped(columns, previous) ||
            (wanted != NULL && (own->generation[0] == '\0' || !schema_diff_regenerates(diff, wanted->name)))) {
            continue;
        }
        if (previous->is_own || diff->halts) {
            drop_column(columns, own, own->name);
        } else if (own->not_null && own->default_value[0] == '\0' && own->identity[0] == '\0') {
            drop_not_null(columns, own->name);
        }
    }
}

static void rename_column(const ColumnDiff *columns, const char *from, const char *to)
{
    g_autofree char *old_name = quoted_identifier(from);
    g_autofree char *new_name = quoted_identifier(to);
    void *own = g_hash_table_lookup(columns->present, from);

    ddl_script_add(columns->script, STEP_REQUIRED, "ALTER TABLE %s RENAME COLUMN %s TO %s", columns->label, old_name,
                   new_name);
    g_hash_table_remove(columns->present, from);
    g_hash_table_insert(columns->present, g_strdup(to), own);
}

/* Several columns may be swapping names, so they first get temporary ones. */
static void rename_columns(const ColumnDiff *columns)
{
    const SchemaDiff *diff = columns->diff;
    g_autoptr(GPtrArray) from = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) to = g_ptr_array_new();

    for (size_t i = 0; i < diff->wanted->n_columns; i++) {
        Pb__ColumnDefinition *wanted = diff->wanted->columns[i];
        const Pb__ColumnDefinition *previous = find_same(diff, diff->previous, wanted);
        if (previous != NULL && strcmp(previous->name, wanted->name) != 0 && !is_mapped(columns, previous) &&
            g_hash_table_contains(columns->present, previous->name) &&
            !((diff->halts || is_mapped(columns, wanted)) && g_hash_table_contains(columns->present, wanted->name))) {
            g_ptr_array_add(from, g_strdup(previous->name));
            g_ptr_array_add(to, wanted->name);
        }
    }
    for (guint i = 0; from->len > 1 && !diff->halts && i < from->len; i++) {
        g_autofree char *name = from->pdata[i];
        from->pdata[i] = g_strdup_printf("trailhub renames %u", i);
        rename_column(columns, name, from->pdata[i]);
    }
    for (guint i = 0; i < from->len; i++) {
        rename_column(columns, from->pdata[i], to->pdata[i]);
    }
}

static char *missing_value(const Pb__ColumnDefinition *column)
{
    g_autofree char *literal = quoted_literal(column->missing);

    return column->has_missing ? g_strdup_printf("%s::%s", literal, column->type) : g_strdup("NULL");
}

/* Returns the target's new column. Existing rows get the value that the source's older rows have, which may not be the
 * current default. */
static Pb__ColumnDefinition add_column(const ColumnDiff *columns, Pb__ColumnDefinition *wanted)
{
    const bool fills =
        wanted->has_missing && wanted->generation[0] == '\0' && (!columns->diff->is_loading || columns->diff->halts);
    g_autofree char *value = missing_value(wanted);
    g_autoptr(GString) sql = g_string_new(NULL);
    Pb__ColumnDefinition made = *wanted;

    made.generation = wanted->obstacle[0] != '\0' ? "" : wanted->generation;
    made.identity = made.compression = "";
    made.default_value = "";
    definition_append_column(sql, &made);
    wanted->is_own = true;
    if (made.generation[0] == '\0' && table_is_unsent_column(columns->diff->table, wanted->name)) {
        return made;
    }
    ddl_script_add(
        columns->script, table_is_unsent_column(columns->diff->table, wanted->name) ? STEP_OPTIONAL : STEP_REQUIRED,
        "ALTER TABLE %s ADD COLUMN %s%s%s", columns->label, sql->str, fills ? " DEFAULT " : "", fills ? value : "");
    made.default_value = fills ? "the older rows' value" : "";
    return made;
}

/* The target already has a column of that name. It is used, unless it holds values of the site's own. */
static void adopt_column(const ColumnDiff *columns, const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *own)
{
    g_autofree char *name = quoted_identifier(own->name);
    g_autofree char *value = missing_value(wanted);
    g_autofree char *words = g_strconcat("column ", name, NULL);
    g_autofree char *literal = quoted_literal(words);

    if (own->generation[0] != '\0') {
        return;
    }
    if (!columns->diff->halts) {
        ddl_script_add(columns->script, STEP_GUARD,
                       "SELECT %s FROM %s WHERE %s::text IS DISTINCT FROM (%s)::text AND %s::text IS NOT NULL LIMIT 1",
                       literal, columns->label, name, value, name);
    }
    if (!columns->diff->is_loading) {
        ddl_script_add(columns->script, STEP_SILENT, "UPDATE %s SET %s = %s WHERE %s::text IS DISTINCT FROM (%s)::text",
                       columns->label, name, value, name, value);
    }
}

static void change_type(const ColumnDiff *columns, const Pb__ColumnDefinition *wanted,
                        const Pb__ColumnDefinition *previous, Pb__ColumnDefinition *own)
{
    const bool changes_collation = strcmp(wanted->collation, previous->collation) != 0 &&
                                   strcmp(wanted->collation, own->collation) != 0 &&
                                   !columns->diff->previous->lacks_defaults;
    g_autofree char *name = quoted_identifier(wanted->name);
    g_autoptr(GString) clause = g_string_new(NULL);

    if (!changes_collation && !needs_other_type(columns->diff, wanted, previous, own)) {
        return;
    }
    if (schema_diff_default_blocks_retype(wanted, previous, own)) {
        alter_column(columns, STEP_REQUIRED, wanted->name, "DROP DEFAULT");
        own->default_value = "";
    }
    g_string_printf(clause, "TYPE %s%s%s", wanted->type, wanted->collation[0] != '\0' ? " COLLATE " : "",
                    wanted->collation);
    /* If the source did not rewrite the table, the values are valid in both types. But a type that the source has
     * renamed is a different type here, and needs a cast through text. */
    if (own->generation[0] == '\0' && columns->diff->is_loading && !columns->diff->halts) {
        g_string_append(clause, " USING NULL");
    } else if (own->generation[0] == '\0' && (columns->diff->is_loading || type_is_user_defined(wanted->type))) {
        g_string_append_printf(clause, " USING %s::text::%s", name, wanted->type);
    }
    alter_column(columns, STEP_REQUIRED, wanted->name, clause->str);
}

/* Returns the target's column after the change. */
static Pb__ColumnDefinition change_column(const ColumnDiff *columns, Pb__ColumnDefinition *wanted,
                                          const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *present)
{
    Pb__ColumnDefinition own = *present;

    wanted->is_own = previous->is_own;
    if (wanted->generation[0] == '\0' && own.generation[0] != '\0' && previous->generation[0] != '\0') {
        alter_column(columns, STEP_REQUIRED, wanted->name, "DROP EXPRESSION");
        own.generation = "";
    }
    change_type(columns, wanted, previous, &own);
    return own;
}

/* For a mapped column that the source has renamed, while the map still computes one with the old name. */
static void add_renamed_copy(const ColumnDiff *columns, const Pb__ColumnDefinition *wanted,
                             const Pb__ColumnDefinition *previous)
{
    const Pb__ColumnDefinition *model = g_hash_table_lookup(columns->present, previous->name);
    g_autofree char *name = quoted_identifier(wanted->name);

    if (model != NULL && previous->is_own) {
        ddl_script_add(columns->script, STEP_REQUIRED, "ALTER TABLE %s ADD COLUMN %s %s", columns->label, name,
                       model->type);
    }
}

static void diff_column(const ColumnDiff *columns, Pb__ColumnDefinition *wanted)
{
    const Pb__ColumnDefinition *previous = find_same(columns->diff, columns->diff->previous, wanted);
    const Pb__ColumnDefinition *present = g_hash_table_lookup(columns->present, wanted->name);

    if (is_mapped(columns, wanted) && previous != NULL && present == NULL) {
        add_renamed_copy(columns, wanted, previous);
    }
    if (is_mapped(columns, wanted) ||
        (previous != NULL && present == NULL && !schema_diff_regenerates(columns->diff, wanted->name))) {
        wanted->is_own = previous != NULL && previous->is_own;
        return;
    }
    if (previous == NULL && present != NULL) {
        adopt_column(columns, wanted, present);
    }
    const Pb__ColumnDefinition own = present == NULL    ? add_column(columns, wanted)
                                     : previous == NULL ? *present
                                                        : change_column(columns, wanted, previous, present);
    const bool changes_not_null =
        own.not_null != wanted->not_null && (previous == NULL || previous->not_null != wanted->not_null);

    schema_diff_change_compression(columns->diff, wanted, previous, &own);
    /* SET NOT NULL precedes the default, because an identity column must be NOT NULL. */
    if (changes_not_null && wanted->not_null) {
        alter_column(columns, STEP_OPTIONAL, wanted->name, "SET NOT NULL");
    }
    schema_diff_change_default(columns->diff, wanted, previous, &own);
    if (changes_not_null && !wanted->not_null) {
        drop_not_null(columns, wanted->name);
    }
}

/* A mapped column keeps the type that its map gave it. If that type was replaced, the column gets the new one. */
static void retype_mapped_columns(const ColumnDiff *columns)
{
    const SchemaDiff *diff = columns->diff;

    for (size_t i = 0; diff->is_loading && i < diff->previous->n_columns; i++) {
        const Pb__ColumnDefinition *previous = diff->previous->columns[i];
        const Pb__ColumnDefinition *own = g_hash_table_lookup(columns->present, previous->name);

        if (own != NULL && is_mapped(columns, previous) && strstr(own->type, REPLACED_TYPE_PREFIX) != NULL &&
            type_is_user_defined(previous->type)) {
            g_autofree char *clause = g_strdup_printf("TYPE %s USING NULL", previous->type);

            alter_column(columns, STEP_REQUIRED, previous->name, clause);
        }
    }
}

static void change_columns(const SchemaDiff *diff)
{
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const ColumnDiff columns = {diff, diff->script, diff->table->label, present};

    for (size_t i = 0; i < diff->own->n_columns; i++) {
        g_hash_table_insert(present, g_strdup(diff->own->columns[i]->name), diff->own->columns[i]);
    }
    retype_mapped_columns(&columns);
    drop_columns(&columns);
    rename_columns(&columns);
    for (size_t i = 0; i < diff->wanted->n_columns; i++) {
        diff_column(&columns, diff->wanted->columns[i]);
    }
    /* The stored definition must keep the columns that were created for a map. */
    for (size_t i = 0; i < diff->previous->n_columns; i++) {
        const Pb__ColumnDefinition *previous = diff->previous->columns[i];
        if (previous->attnum == 0 && find_same(diff, diff->wanted, previous) == NULL) {
            MESSAGE_APPEND(diff->wanted, columns, (Pb__ColumnDefinition *)message_copy(previous));
        }
    }
}

void schema_diff(const SchemaDiff *diff)
{
    if (diff->previous != NULL) {
        schema_diff_drop_indexes(diff);
        change_columns(diff);
        schema_diff_add_indexes(diff);
        return;
    }
    for (size_t i = 0; i < diff->wanted->n_columns; i++) {
        const Pb__ColumnDefinition *wanted = diff->wanted->columns[i];
        const Pb__ColumnDefinition *own = definition_find_column(diff->own, wanted->name);

        if (own != NULL) {
            schema_diff_change_compression(diff, wanted, wanted, own);
        }
    }
}
