#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/compat/type_fit.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"
#include "target/postgres/ddl/diff_defaults.h"
#include "target/postgres/ddl/schema_diff.h"
#include "target/postgres/types/type_update.h"

typedef struct {
    const Alteration *alteration;
    Migration *migration;
    const char *label;
    GHashTable *present; /* from a name to the target's column that has it after the steps so far */
} Columns;

/* A table that was made anew under the same name has other numbers. */
static Pb__ColumnDefinition *find_same(const Alteration *alteration, const Pb__TableDefinition *definition,
                                       const Pb__ColumnDefinition *column)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        Pb__ColumnDefinition *other = definition->columns[i];
        if (alteration->former->oid == alteration->table->oid && column->attnum != 0
                ? other->attnum == column->attnum
                : strcmp(other->name, column->name) == 0) {
            return other;
        }
    }
    return NULL;
}

static bool needs_other_type(const Alteration *alteration, const Pb__ColumnDefinition *wanted,
                             const Pb__ColumnDefinition *former, const Pb__ColumnDefinition *own)
{
    const bool suffices =
        strcmp(wanted->type, own->type) == 0 || (!former->is_own && type_holds(wanted->base_type, own->base_type));

    /* A type that has been replaced has another name on the target. */
    return !suffices &&
           (strcmp(wanted->type, former->type) != 0 || (alteration->is_loading && type_is_users(own->type)));
}

const Pb__ColumnDefinition *alteration_find_column(const Pb__TableDefinition *definition, const char *name)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        if (strcmp(definition->columns[i]->name, name) == 0) {
            return definition->columns[i];
        }
    }
    return NULL;
}

bool alteration_leaves_users_type(const Alteration *alteration, const char *column)
{
    const Pb__ColumnDefinition *wanted = alteration_find_column(alteration->wanted, column);
    const Pb__ColumnDefinition *former = wanted != NULL ? find_same(alteration, alteration->former, wanted) : NULL;
    const Pb__ColumnDefinition *own = former != NULL ? alteration_find_column(alteration->own, former->name) : NULL;

    return own != NULL && type_is_users(own->type) && needs_other_type(alteration, wanted, former, own);
}

bool alteration_regenerates(const Alteration *alteration, const char *column)
{
    const Pb__ColumnDefinition *wanted = alteration_find_column(alteration->wanted, column);
    const Pb__ColumnDefinition *former = wanted != NULL ? find_same(alteration, alteration->former, wanted) : NULL;
    const Pb__ColumnDefinition *own =
        former != NULL && former->is_own ? alteration_find_column(alteration->own, former->name) : NULL;

    if (own == NULL || own->generation[0] == '\0' || wanted->generation[0] == '\0') {
        return false;
    }
    /* Only a load follows a new expression. Before that it differs at most in the names of its columns. */
    bool does = alteration_leaves_users_type(alteration, column) ||
                (alteration->is_loading && strcmp(wanted->generation, former->generation) != 0 &&
                 strcmp(wanted->generation, own->generation) != 0);
    for (size_t i = 0; !does && i < wanted->n_inputs; i++) {
        does = alteration_leaves_users_type(alteration, wanted->inputs[i]);
    }
    return does;
}

static bool is_mapped(const Columns *columns, const Pb__ColumnDefinition *column)
{
    return column->attnum == 0 || table_mapped_column(columns->alteration->table, column->name) != NULL;
}

static void alter_column(const Columns *columns, StepKind kind, const char *name, const char *clause)
{
    g_autofree char *quoted = quoted_identifier(name);

    migration_add(columns->migration, kind, "ALTER TABLE %s ALTER COLUMN %s %s", columns->label, quoted, clause);
}

/* PostgreSQL would drop the site's indexes and constraints with the column, and not say so. */
static void guard_dependents(const Columns *columns, const Pb__ColumnDefinition *own)
{
    const Pb__TableDefinition *former = columns->alteration->former;
    g_autoptr(GString) ours = array_new();

    for (size_t i = 0; i < former->n_indexes; i++) {
        array_add(ours, former->indexes[i]->own_name);
    }
    /* On 14, a generated column depends on those that it reads in the same way. */
    for (size_t i = 0; i < former->n_columns; i++) {
        if (former->columns[i]->is_own || columns->alteration->halts) {
            array_add(ours, former->columns[i]->name);
        }
    }
    g_autofree char *names = quoted_literal(ours->str);
    g_autofree char *table = quoted_literal(columns->label);
    migration_add(
        columns->migration, STEP_GUARD,
        "SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend, LATERAL (SELECT relname FROM pg_class "
        "WHERE tableoid = classid AND oid = objid AND objsubid = 0 "
        "AND relkind <> 'S' AND relname !~ '_trailhub_key$' UNION ALL SELECT attname FROM pg_attribute "
        "WHERE (classid, objid, objsubid) = (refclassid, attrelid, attnum) UNION ALL SELECT conname FROM pg_constraint "
        "WHERE tableoid = classid AND oid = objid AND contype <> 'n') o(name) "
        "WHERE refclassid = 'pg_class'::regclass AND refobjid = %s::regclass AND refobjsubid = %u AND name "
        "<> ALL (%s::name[])",
        table, own->attnum, names);
}

static void drop_column(const Columns *columns, const Pb__ColumnDefinition *own, const char *name)
{
    g_autofree char *quoted = quoted_identifier(name);

    guard_dependents(columns, own);
    alteration_keep_sequences(columns->migration, columns->label, own->attnum, columns->alteration->source);
    migration_add(columns->migration, STEP_REQUIRED, "ALTER TABLE %s DROP COLUMN %s", columns->label, quoted);
    g_hash_table_remove(columns->present, name);
}

/* PostgreSQL would refuse it for a column of the index that is the replica identity. */
static void drop_not_null(const Columns *columns, const char *name)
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
    if (!columns->alteration->halts) {
        migration_add(columns->migration, STEP_REQUIRED, "DO %s", literal);
    }
    alter_column(columns, STEP_REQUIRED, name, "DROP NOT NULL");
}

static void drop_columns(const Columns *columns)
{
    const Alteration *alteration = columns->alteration;

    /* From the last, since a generated column follows those that it reads. */
    for (size_t i = alteration->former->n_columns; i-- > 0;) {
        const Pb__ColumnDefinition *former = alteration->former->columns[i];
        const Pb__ColumnDefinition *own = g_hash_table_lookup(columns->present, former->name);
        const Pb__ColumnDefinition *wanted = find_same(alteration, alteration->wanted, former);
        if (own == NULL || is_mapped(columns, former) ||
            (wanted != NULL && (own->generation[0] == '\0' || !alteration_regenerates(alteration, wanted->name)))) {
            continue;
        }
        if (former->is_own || alteration->halts) {
            drop_column(columns, own, own->name);
        } else if (own->not_null && own->default_value[0] == '\0' && own->identity[0] == '\0') {
            drop_not_null(columns, own->name);
        }
    }
}

static void rename_column(const Columns *columns, const char *from, const char *to)
{
    g_autofree char *old_name = quoted_identifier(from);
    g_autofree char *new_name = quoted_identifier(to);
    void *own = g_hash_table_lookup(columns->present, from);

    migration_add(columns->migration, STEP_REQUIRED, "ALTER TABLE %s RENAME COLUMN %s TO %s", columns->label, old_name,
                  new_name);
    g_hash_table_remove(columns->present, from);
    g_hash_table_insert(columns->present, g_strdup(to), own);
}

/* Several go by way of spare names, since they may be swapping theirs. */
static void rename_columns(const Columns *columns)
{
    const Alteration *alteration = columns->alteration;
    g_autoptr(GPtrArray) from = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) to = g_ptr_array_new();

    for (size_t i = 0; i < alteration->wanted->n_columns; i++) {
        Pb__ColumnDefinition *wanted = alteration->wanted->columns[i];
        const Pb__ColumnDefinition *former = find_same(alteration, alteration->former, wanted);
        if (former != NULL && strcmp(former->name, wanted->name) != 0 && !is_mapped(columns, former) &&
            g_hash_table_contains(columns->present, former->name) &&
            !((alteration->halts || is_mapped(columns, wanted)) &&
              g_hash_table_contains(columns->present, wanted->name))) {
            g_ptr_array_add(from, g_strdup(former->name));
            g_ptr_array_add(to, wanted->name);
        }
    }
    for (guint i = 0; from->len > 1 && !alteration->halts && i < from->len; i++) {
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

/* Returns the target's column as it is then. Rows that are there get the value that the source's have, not the
 * default's now. */
static Pb__ColumnDefinition add_column(const Columns *columns, Pb__ColumnDefinition *wanted)
{
    const bool fills = wanted->has_missing && wanted->generation[0] == '\0' &&
                       (!columns->alteration->is_loading || columns->alteration->halts);
    g_autofree char *value = missing_value(wanted);
    g_autoptr(GString) sql = g_string_new(NULL);
    Pb__ColumnDefinition made = *wanted;

    made.generation = wanted->obstacle[0] != '\0' ? "" : wanted->generation;
    made.identity = made.compression = "";
    made.default_value = "";
    definition_append_column(sql, &made);
    wanted->is_own = true;
    if (made.generation[0] == '\0' && table_is_unsent_column(columns->alteration->table, wanted->name)) {
        return made;
    }
    migration_add(columns->migration,
                  table_is_unsent_column(columns->alteration->table, wanted->name) ? STEP_OPTIONAL : STEP_REQUIRED,
                  "ALTER TABLE %s ADD COLUMN %s%s%s", columns->label, sql->str, fills ? " DEFAULT " : "",
                  fills ? value : "");
    made.default_value = fills ? "the older rows' value" : "";
    return made;
}

/* A namesake that holds nothing else is taken for the source's new column. */
static void adopt_column(const Columns *columns, const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *own)
{
    g_autofree char *name = quoted_identifier(own->name);
    g_autofree char *value = missing_value(wanted);
    g_autofree char *words = g_strconcat("column ", name, NULL);
    g_autofree char *literal = quoted_literal(words);

    if (own->generation[0] != '\0') {
        return;
    }
    if (!columns->alteration->halts) {
        migration_add(columns->migration, STEP_GUARD,
                      "SELECT %s FROM %s WHERE %s::text IS DISTINCT FROM (%s)::text AND %s::text IS NOT NULL LIMIT 1",
                      literal, columns->label, name, value, name);
    }
    if (!columns->alteration->is_loading) {
        migration_add(columns->migration, STEP_SILENT,
                      "UPDATE %s SET %s = %s WHERE %s::text IS DISTINCT FROM (%s)::text", columns->label, name, value,
                      name, value);
    }
}

static void change_type(const Columns *columns, const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *former,
                        Pb__ColumnDefinition *own)
{
    const bool collates_anew = strcmp(wanted->collation, former->collation) != 0 &&
                               strcmp(wanted->collation, own->collation) != 0 &&
                               !columns->alteration->former->lacks_defaults;
    g_autofree char *name = quoted_identifier(wanted->name);
    g_autoptr(GString) clause = g_string_new(NULL);

    if (!collates_anew && !needs_other_type(columns->alteration, wanted, former, own)) {
        return;
    }
    if (own->default_value[0] != '\0' && former->default_value[0] != '\0' &&
        !(column_is_serial(own) && column_is_serial(wanted)) && !default_is_sites(former, own)) {
        alter_column(columns, STEP_REQUIRED, wanted->name, "DROP DEFAULT");
        own->default_value = "";
    }
    g_string_printf(clause, "TYPE %s%s%s", wanted->type, wanted->collation[0] != '\0' ? " COLLATE " : "",
                    wanted->collation);
    /* Without a rewrite on the source, the bytes are the same under either type; but a renamed type is another one
     * here. */
    if (own->generation[0] == '\0' && columns->alteration->is_loading && !columns->alteration->halts) {
        g_string_append(clause, " USING NULL");
    } else if (own->generation[0] == '\0' && (columns->alteration->is_loading || type_is_users(wanted->type))) {
        g_string_append_printf(clause, " USING %s::text::%s", name, wanted->type);
    }
    alter_column(columns, STEP_REQUIRED, wanted->name, clause->str);
}

/* Returns the target's column as it is then. */
static Pb__ColumnDefinition change_column(const Columns *columns, Pb__ColumnDefinition *wanted,
                                          const Pb__ColumnDefinition *former, const Pb__ColumnDefinition *present)
{
    Pb__ColumnDefinition own = *present;

    wanted->is_own = former->is_own;
    if (wanted->generation[0] == '\0' && own.generation[0] != '\0' && former->generation[0] != '\0') {
        alter_column(columns, STEP_REQUIRED, wanted->name, "DROP EXPRESSION");
        own.generation = "";
    }
    change_type(columns, wanted, former, &own);
    return own;
}

/* For a mapped column that has been renamed while the map still computes one of its old name. */
static void add_sibling(const Columns *columns, const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *former)
{
    const Pb__ColumnDefinition *model = g_hash_table_lookup(columns->present, former->name);
    g_autofree char *name = quoted_identifier(wanted->name);

    if (model != NULL && former->is_own) {
        migration_add(columns->migration, STEP_REQUIRED, "ALTER TABLE %s ADD COLUMN %s %s", columns->label, name,
                      model->type);
    }
}

static void settle_column(const Columns *columns, Pb__ColumnDefinition *wanted)
{
    const Pb__ColumnDefinition *former = find_same(columns->alteration, columns->alteration->former, wanted);
    const Pb__ColumnDefinition *present = g_hash_table_lookup(columns->present, wanted->name);

    if (is_mapped(columns, wanted) && former != NULL && present == NULL) {
        add_sibling(columns, wanted, former);
    }
    if (is_mapped(columns, wanted) ||
        (former != NULL && present == NULL && !alteration_regenerates(columns->alteration, wanted->name))) {
        wanted->is_own = former != NULL && former->is_own;
        return;
    }
    if (former == NULL && present != NULL) {
        adopt_column(columns, wanted, present);
    }
    const Pb__ColumnDefinition own = present == NULL  ? add_column(columns, wanted)
                                     : former == NULL ? *present
                                                      : change_column(columns, wanted, former, present);
    const bool changes_not_null =
        own.not_null != wanted->not_null && (former == NULL || former->not_null != wanted->not_null);

    alteration_change_compression(columns->alteration, wanted, former, &own);
    /* An identity is NOT NULL. */
    if (changes_not_null && wanted->not_null) {
        alter_column(columns, STEP_OPTIONAL, wanted->name, "SET NOT NULL");
    }
    alteration_change_default(columns->alteration, wanted, former, &own);
    if (changes_not_null && !wanted->not_null) {
        drop_not_null(columns, wanted->name);
    }
}

/* Such a column has the type that its map gave, whatever the source's is. */
static void retype_mapped_columns(const Columns *columns)
{
    const Alteration *alteration = columns->alteration;

    for (size_t i = 0; alteration->is_loading && i < alteration->former->n_columns; i++) {
        const Pb__ColumnDefinition *former = alteration->former->columns[i];
        const Pb__ColumnDefinition *own = g_hash_table_lookup(columns->present, former->name);

        if (own != NULL && is_mapped(columns, former) && strstr(own->type, REPLACED_TYPE_PREFIX) != NULL &&
            type_is_users(former->type)) {
            g_autofree char *clause = g_strdup_printf("TYPE %s USING NULL", former->type);

            alter_column(columns, STEP_REQUIRED, former->name, clause);
        }
    }
}

void alteration_change_columns(const Alteration *alteration)
{
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Columns columns = {alteration, alteration->migration, alteration->table->label, present};

    for (size_t i = 0; i < alteration->own->n_columns; i++) {
        g_hash_table_insert(present, g_strdup(alteration->own->columns[i]->name), alteration->own->columns[i]);
    }
    retype_mapped_columns(&columns);
    drop_columns(&columns);
    rename_columns(&columns);
    for (size_t i = 0; i < alteration->wanted->n_columns; i++) {
        settle_column(&columns, alteration->wanted->columns[i]);
    }
    /* The ledger is to remember the columns that were made for a map. */
    for (size_t i = 0; i < alteration->former->n_columns; i++) {
        const Pb__ColumnDefinition *former = alteration->former->columns[i];
        if (former->attnum == 0 && find_same(alteration, alteration->wanted, former) == NULL) {
            MESSAGE_APPEND(alteration->wanted, columns, (Pb__ColumnDefinition *)message_copy(former));
        }
    }
}
