#include "postgres/definition/definition_sql.h"

#include "postgres/client/quote.h"

static void append_clause(GString *sql, const char *words, const char *value)
{
    if (value[0] != '\0') {
        g_string_append_printf(sql, "%s%s", words, value);
    }
}

static void append_option(GString *sql, const char *option, const char *value)
{
    if (value[0] != '\0') {
        g_string_append_printf(sql, ", %s = ", option);
        quote_literal(sql, value);
    }
}

void definition_append_attribute(GString *sql, const Pb__ColumnDefinition *column)
{
    quote_identifier(sql, column->name);
    g_string_append_printf(sql, " %s", column->type);
    append_clause(sql, " COLLATE ", column->collation);
}

void definition_append_column(GString *sql, const Pb__ColumnDefinition *column)
{
    definition_append_attribute(sql, column);
    if (column->generation[0] != '\0') {
        g_string_append_printf(sql, " GENERATED ALWAYS AS (%s) %s", column->generation,
                               column->is_virtual ? "VIRTUAL" : "STORED");
    }
    if (column->not_null) {
        g_string_append(sql, " NOT NULL");
    }
}

char *definition_table_sql(const Pb__Table *table, const Pb__TableDefinition *definition)
{
    GString *sql = quote_table(g_string_new("CREATE TABLE "), table->schema, table->name);

    g_string_append(sql, " (");
    for (size_t i = 0; i < definition->n_columns; i++) {
        g_string_append(sql, i > 0 ? ", " : "");
        definition_append_column(sql, definition->columns[i]);
    }
    g_string_append_c(sql, ')');
    return g_string_free(sql, FALSE);
}

char *definition_index_sql(const Pb__Table *table, const Pb__IndexDefinition *index, bool name_is_taken)
{
    g_autofree char *target = quoted_table(table->schema, table->name);
    g_autoptr(GString) name = g_string_new(NULL);

    if (!name_is_taken) {
        g_string_append(name, index->is_constraint ? "CONSTRAINT " : "");
        quote_identifier(name, index->name);
    }
    if (index->is_constraint) {
        return g_strdup_printf("ALTER TABLE %s ADD %s %s", target, name->str, index->definition);
    }
    return g_strdup_printf("CREATE %sINDEX %s ON %s %s", index->is_unique ? "UNIQUE " : "", name->str, target,
                           index->definition);
}

GString *definition_begin_alter(const Pb__Need *type)
{
    const char *command = type->kind == PB__NEED__KIND__ROW_TYPE ? "ALTER TABLE " : "ALTER TYPE ";

    return quote_table(g_string_new(command), type->schema, type->name);
}

static GString *begin_create(const char *command, const Pb__Need *need, const char *then)
{
    return g_string_append(quote_table(g_string_new(command), need->schema, need->name), then);
}

static GString *domain_sql(const Pb__Need *need)
{
    GString *sql = begin_create("CREATE DOMAIN ", need, " AS ");

    g_string_append(sql, need->inner_type);
    append_clause(sql, " COLLATE ", need->collation);
    return sql;
}

/* An enum has only labels, and a composite type only attributes. */
static GString *list_sql(const Pb__Need *need)
{
    GString *sql = begin_create("CREATE TYPE ", need, need->kind == PB__NEED__KIND__ENUM ? " AS ENUM (" : " AS (");

    for (size_t i = 0; i < need->n_labels; i++) {
        quote_literal(g_string_append(sql, i > 0 ? ", " : ""), need->labels[i]);
    }
    for (size_t i = 0; i < need->n_columns; i++) {
        definition_append_attribute(g_string_append(sql, i > 0 ? ", " : ""), need->columns[i]);
    }
    return g_string_append_c(sql, ')');
}

/* It needs no canonical function, because the source's values are already canonical. */
static GString *range_sql(const Pb__Need *need)
{
    GString *sql = begin_create("CREATE TYPE ", need, " AS RANGE (SUBTYPE = ");

    g_string_append(sql, need->inner_type);
    append_clause(sql, ", SUBTYPE_OPCLASS = ", need->operator_class);
    append_clause(sql, ", COLLATION = ", need->collation);
    append_clause(sql, ", SUBTYPE_DIFF = ", need->difference);
    append_clause(sql, ", MULTIRANGE_TYPE_NAME = ", need->multirange);
    return g_string_append_c(sql, ')');
}

static GString *collation_sql(const Pb__Need *need)
{
    GString *sql = begin_create("CREATE COLLATION ", need, " (DETERMINISTIC = ");

    g_string_append(sql, need->is_deterministic ? "true" : "false");
    append_option(sql, "PROVIDER", need->provider);
    /* ICU's root locale may be empty. */
    g_string_append(sql, need->ctype[0] != '\0' ? ", LC_COLLATE = " : ", LOCALE = ");
    quote_literal(sql, need->locale);
    append_option(sql, "LC_CTYPE", need->ctype);
    append_option(sql, "RULES", need->rules);
    return g_string_append_c(sql, ')');
}

static GString *extension_sql(const Pb__Need *need)
{
    GString *sql = quote_identifier(g_string_new("CREATE EXTENSION "), need->name);

    return quote_identifier(g_string_append(sql, " SCHEMA "), need->schema);
}

char *definition_need_sql(const Pb__Need *need)
{
    static GString *(*const builders[])(const Pb__Need *) = {
        [PB__NEED__KIND__ENUM] = list_sql,           [PB__NEED__KIND__DOMAIN] = domain_sql,
        [PB__NEED__KIND__COMPOSITE] = list_sql,      [PB__NEED__KIND__ROW_TYPE] = list_sql,
        [PB__NEED__KIND__RANGE] = range_sql,         [PB__NEED__KIND__COLLATION] = collation_sql,
        [PB__NEED__KIND__EXTENSION] = extension_sql,
    };
    const size_t kind = (size_t)need->kind;

    return kind < G_N_ELEMENTS(builders) && builders[kind] != NULL ? g_string_free(builders[kind](need), FALSE) : NULL;
}
