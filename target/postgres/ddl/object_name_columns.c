#include "target/postgres/ddl/object_name_columns.h"

#include "base/log.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition_adapt.h"
#include "target/postgres/session/ddl_statement.h"

#define AMBIGUOUS_FUNCTION "42725"
/* A name that begins with a digit is quoted. */
#define HAS_NUMBER "(^|[{,])[1-9]"

/* MISSING_ROW counts too: once an object is dropped, its value prints as an OID, which differs between the
 * databases. */
bool object_names_may_be_unknown(const Target *target)
{
    static const char *const sqlstates[] = {
        UNDEFINED_TABLE, UNDEFINED_OBJECT, UNDEFINED_FUNCTION, UNDEFINED_SCHEMA, AMBIGUOUS_FUNCTION, MISSING_ROW, NULL};

    return g_strv_contains(sqlstates, pg_database(target)->sqlstate);
}

/* Converting back from text must fail for a number, which is the OID of a dropped object. */
static char *conversion_sql(const Pb__Table *table, const Pb__Column *column, const char *type)
{
    g_autofree char *name = quoted_identifier(column->name);
    g_autofree char *value = type_names_objects(column->base_type) && !g_str_has_prefix(type, "text")
                                 ? g_strdup_printf("regexp_replace(%s::text, '" HAS_NUMBER "', 'no such object')", name)
                                 : g_strdup(name);

    /* The cast from text to regclass refuses some names that the type's input function accepts. The cast from bpchar
     * does not. */
    return g_strdup_printf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %s::bpchar::%s", table->label, name, type,
                           value, type);
}

static const char *text_type(const Pb__Column *column)
{
    return g_str_has_suffix(column->base_type, "[]") ? "text[]" : "text";
}

void object_names_hint(const Pb__Table *table, GError **error)
{
    g_autoptr(GString) statements = g_string_new(NULL);

    for (size_t i = 0; i < table->n_columns; i++) {
        if (column_names_objects(table->columns[i])) {
            g_autofree char *sql = conversion_sql(table, table->columns[i], text_type(table->columns[i]));

            g_string_append_printf(statements, "%s%s", statements->len > 0 ? "; " : "", sql);
        }
    }
    error_hint(error, "create on the target what the value names, or keep such names as text there: %s",
               statements->str);
}

bool object_names_to_text(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                          GPtrArray *conversions, GError **error)
{
    for (size_t i = 0; !target->options->halts_on_ddl && i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        const Pb__ColumnDefinition *defined = definition_find_column(definition, column->name);
        g_autoptr(GError) refusal = NULL;

        if (!column_names_objects(column) || defined == NULL || !defined->is_own ||
            table_mapped_column(table, column->name) != NULL) {
            continue;
        }
        g_autofree char *sql = conversion_sql(table, column, text_type(column));
        if (!ddl_try(target, sql, &refusal, error)) {
            return false;
        }
        if (refusal == NULL) {
            g_ptr_array_add(conversions, conversion_sql(table, column, column->type));
        }
    }
    return true;
}

bool object_names_from_text(Target *target, const GPtrArray *conversions, GError **error)
{
    for (guint i = 0; i < conversions->len; i++) {
        const char *sql = conversions->pdata[i];
        g_autoptr(GError) refusal = NULL;

        if (!pg_begin(target, error) || !ddl_try(target, sql, &refusal, error)) {
            return false;
        }
        /* The refusal is not logged, because it would quote a value. */
        if (refusal != NULL) {
            log_info(target->who, "keeps names as text, since the target lacks an object; so it does without %s", sql);
        }
    }
    return true;
}
