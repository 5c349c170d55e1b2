#include "target/postgres/table/column_match.h"

#include "plan/table.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"
#include "postgres/compat/type_fit.h"
#include "target/object_columns.h"
#include "target/table_errors.h"

enum {
    RELATION,
    NAME,
    TYPE,
    LOOSE_TYPE,
    EXACT_TYPE,
    DECLARED_OID,
    BASE_OID,
    TYPMOD,
    HAS_ARRAY_TYPE,
    IS_GENERATED,
    IS_IDENTITY,
    NEEDS_VALUE,
    EXTENSION_SCHEMA,
    PLACE,
    EQUALITY,
    NOT_BEFORE,
    ORDERING,
    HAS_DEFAULT
};

static void read_column(PgColumn *column, const PGresult *columns, int row)
{
    const uint32_t type = (uint32_t)result_integer(columns, row, BASE_OID);

    /* The cast from text to regclass refuses some names that the type's input function accepts. */
    column->loose_type = type == OID_REGCLASS ? g_strdup("bpchar::regclass") : result_copy(columns, row, LOOSE_TYPE);
    column->type_oid = type;
    column->exact_type = result_copy(columns, row, EXACT_TYPE);
    column->equality = PQgetisnull(columns, row, EQUALITY) ? NULL : result_copy(columns, row, EQUALITY);
    column->not_before = result_copy(columns, row, NOT_BEFORE);
    column->ordering = result_copy(columns, row, ORDERING);
    column->is_identity = result_bool(columns, row, IS_IDENTITY);
    column->declared_oid = (uint32_t)result_integer(columns, row, DECLARED_OID);
    column->is_domain = column->declared_oid != type;
    column->has_array_type = result_bool(columns, row, HAS_ARRAY_TYPE);
    column->is_generated = result_bool(columns, row, IS_GENERATED);
    column->is_cheap_to_compare = type == OID_INT2 || type == OID_INT4 || type == OID_INT8 || type == OID_TEXT ||
                                  type == OID_VARCHAR || type == OID_UUID || type == OID_DATE ||
                                  type == OID_TIMESTAMP || type == OID_TIMESTAMPTZ || type == OID_NUMERIC;
}

/* Removes the column from `rows`, and returns its row. Returns -1 if the target has no such column. */
static int take_row(GHashTable *rows, const char *name)
{
    const int row = GPOINTER_TO_INT(g_hash_table_lookup(rows, name)) - 1;

    g_hash_table_remove(rows, name);
    return row;
}

/* An extension's type is the same type even if the extension is in another schema on the target. */
static TypeFit column_fit(const Pb__Column *source, const PGresult *columns, int row)
{
    const char *own = PQgetvalue(columns, row, EXACT_TYPE);

    if (!PQgetisnull(columns, row, EXTENSION_SCHEMA) && !source->is_enum && source->layout[0] == '\0' &&
        g_str_has_suffix(source->base_type, own + PQgetlength(columns, row, EXTENSION_SCHEMA))) {
        return TYPE_HOLDS;
    }
    return type_fit(source->base_type, own);
}

/* Some types can only be converted through text, and then the default cannot be converted. */
static bool hint_retype(const char *label, const char *name, const char *type, const PGresult *columns, int row,
                        GError **error)
{
    const bool is_generated = result_bool(columns, row, IS_GENERATED);
    g_autofree char *drop = g_strdup_printf("ALTER COLUMN %s DROP DEFAULT, ", name);
    g_autofree char *cast = g_strdup_printf(" USING %s::text::%s", name, type);

    return error_hint(error, "on the target: ALTER TABLE %s %sALTER COLUMN %s TYPE %s%s", label,
                      result_bool(columns, row, HAS_DEFAULT) ? drop : "", name, type, is_generated ? "" : cast);
}

/* `row` is -1 if the target has no such column. */
static bool match_column(PgRelation *relation, uint32_t index, const PGresult *columns, int row, GError **error)
{
    PgColumn *column = &relation->columns[index];
    const char *label = relation->base.table->label;
    const Pb__Column *source = index < relation->base.table->n_columns ? relation->base.table->columns[index] : NULL;
    const char *type = source != NULL ? source->type : column->computation->type;
    /* The target need not have such a column. Its type is compared together with its expression. */
    const bool is_appended = source != NULL && table_is_unsent_column(relation->base.table, source->name);

    if (row < 0 && is_appended) {
        column->is_skipped = true;
        return true;
    }
    if (row < 0) {
        table_error_no_column(error, label, column->name);
        return error_hint(error, "on the target%s: ALTER TABLE %s ADD COLUMN %s %s",
                          source != NULL && source->type_oid >= FIRST_USER_OID ? ", once it has that type" : "", label,
                          column->name, type);
    }
    /* The result of a map is cast to the target's type. */
    const TypeFit fit = source != NULL && !is_appended ? column_fit(source, columns, row) : TYPE_HOLDS;
    if (fit == TYPE_UNFIT) {
        table_error_unfit_type(error, label, column->name, PQgetvalue(columns, row, TYPE), type);
        return hint_retype(label, column->name, type, columns, row, error);
    }
    read_column(column, columns, row);
    column->is_narrower = fit == TYPE_NARROWER;
    if (column->is_generated && (source == NULL || !source->is_generated)) {
        error_set(error, ERROR_PROBLEM, "the column %s of %s is generated on the target, but not on the source",
                  column->name, label);
        return error_hint(error, "on the target: ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION", label, column->name);
    }
    if (column->is_narrower && column->type_oid == OID_VARCHAR) {
        column->length_limit = (uint32_t)result_integer(columns, row, TYPMOD) - 4;
        g_array_append_val(relation->limited, index);
    }
    if (source != NULL && type_names_objects(column->exact_type)) {
        g_array_append_val(relation->object_columns, index);
    }
    if (column->equality != NULL) {
        g_array_index(relation->matched, uint32_t, result_integer(columns, row, PLACE)) = index;
    }
    if (!column->is_generated) {
        g_array_append_val(relation->written, index);
    }
    return true;
}

/* Puts the key's columns in the order of the key's index, so that batches are sorted like it. */
static void order_identity(const PgRelation *relation)
{
    bool has_own_key = relation->base.key_count == relation->base.table->n_key;

    for (guint i = 0; i < relation->base.key_count; i++) {
        has_own_key = has_own_key && relation->columns[index_at(relation->matched, i)].computation == NULL;
    }
    for (guint i = 0; i < relation->base.identity->len; i++) {
        if (has_own_key && i < relation->base.key_count) {
            g_array_index(relation->base.identity, uint32_t, i) = index_at(relation->matched, i);
        }
        relation->columns[index_at(relation->base.identity, i)].place = i;
    }
}

/* Takes over `*mismatch`. */
static void add_mismatch(const PgRelation *relation, const char *column, GError **mismatch)
{
    g_hash_table_insert(relation->mismatch_columns, *mismatch, quoted_identifier(column));
    g_ptr_array_add(relation->mismatches, g_steal_pointer(mismatch));
}

void relation_match_columns(PgRelation *relation, const PGresult *columns, int *row)
{
    const Pb__Table *table = relation->base.table;
    const int first = *row;
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    GError *mismatch = NULL;

    for (; *row < PQntuples(columns) && result_integer(columns, *row, RELATION) == relation->oid; (*row)++) {
        g_hash_table_insert(rows, PQgetvalue(columns, *row, NAME), GINT_TO_POINTER(*row + 1));
    }
    if (table->n_map > 0 && relation->mapping == NULL) {
        /* Its map does not compile, or the table was created between two of our queries. */
        if (relation->mismatches->len == 0) {
            error_set(&mismatch, ERROR_RETRY, "%s was created while it was read", table->label);
            g_ptr_array_add(relation->mismatches, mismatch);
        }
        return;
    }
    for (uint32_t i = 0; i < relation_width(relation); i++) {
        const PgColumn *column = &relation->columns[i];
        if (!column->is_skipped && !match_column(relation, i, columns, take_row(rows, column->bare_name), &mismatch)) {
            add_mismatch(relation, column->bare_name, &mismatch);
        }
    }
    order_identity(relation);
    for (size_t i = 0; i < table->n_unsent; i++) {
        const int own = take_row(rows, table->unsent[i]);
        if (own >= 0 && !result_bool(columns, own, IS_GENERATED)) {
            table_error_not_generated(&mismatch, table->label, table->unsent[i]);
            error_hint(&mismatch, "on the target, drop that column, or add it again with the source's expression");
            add_mismatch(relation, table->unsent[i], &mismatch);
        }
    }
    /* The remaining columns are only on the target. */
    for (int own = first; own < *row; own++) {
        const char *name = PQgetvalue(columns, own, NAME);
        if (g_hash_table_contains(rows, name) && !result_bool(columns, own, IS_GENERATED)) {
            g_ptr_array_add(relation->own_columns, quoted_identifier(name));
        }
        if (g_hash_table_contains(rows, name) && result_bool(columns, own, NEEDS_VALUE)) {
            g_ptr_array_add(relation->unfilled, quoted_identifier(name));
        }
    }
}
