#include "target/postgres/ddl/object_name_columns.h"

#include "base/log.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "target/postgres/session/ddl_statement.h"

#define AMBIGUOUS_FUNCTION "42725"
#define TYPE_PATTERN(kinds) "(^| )reg(" kinds ")(\\[\\])?(,|$)"
#define ANY_TYPE TYPE_PATTERN("[a-z]+")
/* A name that begins with a digit is quoted. */
#define HAS_NUMBER "(^|[{,])[1-9]"

static bool type_matches(const char *type, const char *pattern)
{
    return g_str_has_prefix(type, "reg") && g_regex_match_simple(pattern, type, 0, 0);
}

static bool column_matches(const Pb__Column *column, const char *pattern)
{
    return type_matches(column->base_type, pattern) ||
           (column->layout[0] != '\0' && g_regex_match_simple(pattern, column->layout, 0, 0));
}

static bool table_matches(const Pb__Table *table, const char *pattern)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        if (column_matches(table->columns[i], pattern)) {
            return true;
        }
    }
    return false;
}

bool object_names_are_of_type(const char *type)
{
    return type_matches(type, ANY_TYPE);
}

bool object_names_are_in(const Pb__Table *table)
{
    return table_matches(table, ANY_TYPE);
}

bool object_names_may_need_load(const Pb__Table *table)
{
    return table_matches(table, TYPE_PATTERN("class|type|namespace"));
}

/* As HAS_NUMBER. */
static bool has_number(const Value *value)
{
    for (uint32_t at = 0; at < value->length; at++) {
        if (value->text[at] >= '1' && value->text[at] <= '9' &&
            (at == 0 || value->text[at - 1] == '{' || value->text[at - 1] == ',')) {
            return true;
        }
    }
    return false;
}

bool object_names_check_row(Target *target, const PgRelation *relation, const Value *row, GError **error)
{
    for (guint i = 0; i < relation->naming->len; i++) {
        const uint32_t index = index_at(relation->naming, i);

        if (has_number(&row[index])) {
            g_strlcpy(target->database->sqlstate, UNDEFINED_OBJECT, sizeof target->database->sqlstate);
            return error_set(error, ERROR_PROBLEM, "a value in the column %s names an object that has been dropped",
                             relation->columns[index].name);
        }
    }
    return true;
}

/* A row is missed if its object has been dropped, and each end shows an OID of its own. */
bool object_names_were_unknown(const Target *target, const Pb__Table *table)
{
    static const char *const sqlstates[] = {
        UNDEFINED_TABLE, UNDEFINED_OBJECT, UNDEFINED_FUNCTION, UNDEFINED_SCHEMA, AMBIGUOUS_FUNCTION, MISSING_ROW, NULL};

    return g_strv_contains(sqlstates, target->database->sqlstate) && object_names_are_in(table);
}

/* The way back from text fails for a number. */
static char *conversion_sql(const Pb__Table *table, const Pb__Column *column, const char *type)
{
    g_autofree char *name = quoted_identifier(column->name);
    g_autofree char *value = object_names_are_of_type(column->base_type) && !g_str_has_prefix(type, "text")
                                 ? g_strdup_printf("regexp_replace(%s::text, '" HAS_NUMBER "', 'no such object')", name)
                                 : g_strdup(name);

    /* The cast from text to regclass is not its input function, and refuses some of what that reads. */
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
        if (column_matches(table->columns[i], ANY_TYPE)) {
            g_autofree char *sql = conversion_sql(table, table->columns[i], text_type(table->columns[i]));

            g_string_append_printf(statements, "%s%s", statements->len > 0 ? "; " : "", sql);
        }
    }
    error_hint(error, "create on the target what the value names, or keep such names as text there: %s",
               statements->str);
}

static bool is_created(const Pb__TableDefinition *definition, const Pb__Column *column)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        if (strcmp(definition->columns[i]->name, column->name) == 0) {
            return definition->columns[i]->is_own;
        }
    }
    return false;
}

bool object_names_to_text(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                          GPtrArray *conversions, GError **error)
{
    for (size_t i = 0; !*target->halts_on_ddl && i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        g_autoptr(GError) refusal = NULL;

        if (!column_matches(column, ANY_TYPE) || !is_created(definition, column) ||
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
        /* The refusal would quote a value. */
        if (refusal != NULL) {
            log_info(target->who, "keeps names as text, since the target lacks an object; so it does without %s", sql);
        }
    }
    return true;
}
