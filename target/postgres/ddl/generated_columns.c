#include "target/postgres/ddl/generated_columns.h"

#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/compat/type_fit.h"
#include "postgres/definition/column_dependencies.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/locale.h"
#include "proto/message.h"
#include "target/postgres/state/stored_tables.h"

/* One table, on the source and on the target. */
typedef struct {
    Database *database;
    const Pb__Table *table;
    const Pb__TableDefinition *source;
    const Pb__TableDefinition *own;
    uint32_t foreign_locale;
} GeneratedPair;

bool generated_check_sent(const Pb__Table *table, const Pb__ColumnDefinition *column, const char *why, GError **error)
{
    if (!table_is_unsent_column(table, column->name)) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "the source does not send the column %s of %s, and the target cannot generate it as %s: %s", column->name,
              table->label, column->generation, why);
    return error_hint(error,
                      "give the target what that expression needs, or create the table there without that column");
}

char *generated_read_expression(Database *database, const Pb__TableDefinition *definition,
                                const Pb__ColumnDefinition *column, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    /* The table itself may be missing or locked, so this selects from a record. `ctid` keeps its column list from being
     * empty. */
    g_string_printf(sql, "EXPLAIN (VERBOSE, COSTS OFF) SELECT %s FROM json_to_record('{}') AS t(ctid tid",
                    column->generation);
    for (size_t i = 0; i < column->n_inputs; i++) {
        const Pb__ColumnDefinition *input = definition_find_column(definition, column->inputs[i]);
        if (input != NULL) {
            quote_identifier(g_string_append(sql, ", "), input->name);
            g_string_append_printf(sql, " %s", input->base_type);
        }
    }
    /* A parameter list, even an empty one, limits the text to one statement. */
    g_autoptr(PGresult) plan =
        database_query(database, g_string_append_c(sql, ')')->str, (const char *const[]){NULL}, error);
    GString *text = g_string_new(NULL);
    for (int row = 0; row < PQntuples(plan); row++) {
        if (!g_str_has_prefix(PQgetvalue(plan, row, 0), "Query Identifier:")) {
            g_string_append_printf(text, "%s\n", PQgetvalue(plan, row, 0));
        }
    }
    return g_string_free(text, plan == NULL);
}

/* How casts are printed depends on the columns' types and the server's version. So the target parses both
 * expressions. */
static bool compare_expressions(const GeneratedPair *pair, const Pb__ColumnDefinition *wanted,
                                const Pb__ColumnDefinition *own, bool *is_same, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *is_same = strcmp(wanted->generation, own->generation) == 0;
    /* A plan does not show collations. */
    if (*is_same || strstr(wanted->generation, " COLLATE ") != NULL || strstr(own->generation, " COLLATE ") != NULL) {
        return true;
    }
    g_autofree char *ours = generated_read_expression(pair->database, pair->own, own, error);
    g_autofree char *theirs =
        ours != NULL ? generated_read_expression(pair->database, pair->own, wanted, &failure) : NULL;
    *is_same = theirs != NULL && strcmp(ours, theirs) == 0;
    return ours != NULL && (!error_is(failure, ERROR_RETRY) || error_pass(error, &failure));
}

/* If the target lacks the source's default locale, the operator's choice of a collation is trusted. */
static bool collates_alike(const GeneratedPair *pair, const Pb__ColumnDefinition *wanted,
                           const Pb__ColumnDefinition *own, const char *input)
{
    const uint32_t collating = USES_CASING | USES_ORDERING | USES_COLLATION;

    return ((wanted->locale_use | own->locale_use) & collating) == 0 ||
           (wanted->locale_use & pair->foreign_locale & collating) != 0 ||
           strcmp(definition_find_column(pair->source, input)->collation,
                  definition_find_column(pair->own, input)->collation) == 0;
}

/* Returns why the same expression may give other values on the target, or NULL. */
static char *find_difference(const GeneratedPair *pair, const Pb__ColumnDefinition *wanted,
                             const Pb__ColumnDefinition *own)
{
    if (wanted->obstacle[0] != '\0' || own->obstacle[0] != '\0') {
        return g_strdup(wanted->obstacle[0] != '\0' ? wanted->obstacle : own->obstacle);
    }
    if (!types_store_alike(wanted->base_type, own->base_type)) {
        return g_strdup_printf("it is %s, and on the source %s", own->type, wanted->type);
    }
    for (size_t i = 0; i < wanted->n_inputs; i++) {
        const Pb__ColumnDefinition *theirs = definition_find_column(pair->source, wanted->inputs[i]);
        const Pb__ColumnDefinition *ours = definition_find_column(pair->own, wanted->inputs[i]);
        if (theirs == NULL || ours == NULL || !types_compute_alike(theirs->base_type, ours->base_type) ||
            !collates_alike(pair, wanted, own, wanted->inputs[i])) {
            return g_strdup_printf("it reads %s, which has another type or collation on the source", wanted->inputs[i]);
        }
    }
    return g_strdup(locale_obstacle(wanted->locale_use & own->locale_use & pair->foreign_locale));
}

bool generated_hint_stop(const Pb__Table *table, const Pb__ColumnDefinition *column, GError **error)
{
    g_autofree char *name = quoted_identifier(column->name);

    return table_is_unsent_column(table, column->name) || column->is_virtual
               ? error_hint(error,
                            "define it as on the source, or drop it; on the target: ALTER TABLE %s DROP COLUMN %s",
                            table->label, name)
               : error_hint(
                     error,
                     "the source sends its values; on the target: ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION",
                     table->label, name);
}

static bool check_functions(const Pb__Table *table, const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *own,
                            GError **error)
{
    if (own == NULL || own->generation[0] == '\0' || strcmp(wanted->functions, own->functions) == 0) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "the column %s of %s is generated as %s, and a function or search configuration of that is not the "
              "source's on the target",
              own->name, table->label, own->generation);
    return error_hint(
        error, "define it on the target just as on the source, with the functions and dictionaries that it uses, "
               "and the spoke goes on");
}

static bool check_column(const GeneratedPair *pair, const Pb__ColumnDefinition *wanted, GError **error)
{
    const Pb__ColumnDefinition *own = definition_find_column(pair->own, wanted->name);
    const char *label = pair->table->label;
    bool is_same = false;

    if (wanted->generation[0] == '\0' || own == NULL || own->generation[0] == '\0') {
        return true;
    }
    if (!compare_expressions(pair, wanted, own, &is_same, error)) {
        return false;
    }
    g_autofree char *why = is_same ? find_difference(pair, wanted, own)
                                   : g_strdup_printf("it is generated as %s, and on the source as %s", own->generation,
                                                     wanted->generation);
    if (why == NULL) {
        return check_functions(pair->table, wanted, own, error) || generated_hint_stop(pair->table, own, error);
    }
    g_autofree char *name = quoted_identifier(own->name);
    error_set(error, ERROR_PROBLEM, "the generated column %s of %s may get other values on the target: %s", name, label,
              why);
    return generated_hint_stop(pair->table, own, error);
}

static bool generates(const Pb__TableDefinition *definition)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        if (definition->columns[i]->generation[0] != '\0') {
            return true;
        }
    }
    return false;
}

bool generated_check(Database *database, const Pb__Table *table, const Pb__TableDefinition *source, GError **error)
{
    if (!generates(source)) {
        return true;
    }
    g_autoptr(Pb__TableDefinition) own = definition_read_columns(database, table, error);
    if (own == NULL) {
        return false;
    }
    g_autoptr(Pb__TableDefinition) wanted = message_copy(source);
    const GeneratedPair pair = {
        database, table, wanted, own,
        source->locale != NULL && own->locale != NULL ? locale_differences(source->locale, own->locale) : 0};
    bool ok = true;
    definition_match_extensions(wanted, own);
    for (size_t i = 0; ok && i < wanted->n_columns; i++) {
        ok = check_column(&pair, wanted->columns[i], error);
    }
    return ok;
}

bool generated_check_created(Database *database, const Pb__Table *table, const Pb__TableDefinition *source,
                             GError **error)
{
    g_autoptr(Pb__TableDefinition) own = NULL;

    for (size_t i = 0; i < source->n_columns; i++) {
        const Pb__ColumnDefinition *wanted = source->columns[i];
        if (wanted->generation[0] != '\0' && wanted->functions[0] != '\0' &&
            ((own == NULL && (own = definition_read_columns(database, table, error)) == NULL) ||
             !check_functions(table, wanted, definition_find_column(own, wanted->name), error))) {
            return false;
        }
    }
    return true;
}

bool generated_prefer_sent(Target *target, const Pb__Table *table, Pb__TableDefinition *source, GError **error)
{
    g_autoptr(Pb__TableDefinition) previous = NULL;

    if (generates(source) && !stored_definition_read(target, table->label, &previous, error)) {
        return false;
    }
    for (size_t i = 0; i < source->n_columns; i++) {
        Pb__ColumnDefinition *column = source->columns[i];
        const Pb__ColumnDefinition *stored = previous != NULL ? definition_find_column(previous, column->name) : NULL;
        if (column->functions[0] != '\0' && !table_is_unsent_column(table, column->name) &&
            (stored == NULL || stored->is_own)) {
            message_take_text(&column->generation, NULL);
        }
    }
    return true;
}

static void note_last(void *context, const Pb__Dependency *dependency, const char *column G_GNUC_UNUSED)
{
    uint32_t *attnum = context;

    *attnum = MAX(*attnum, dependency->attnum);
}

bool generated_find_last_dependent(Target *target, const Pb__Table *table, uint32_t *attnum, GError **error)
{
    if (table->n_unsent == 0) {
        return true;
    }
    g_autoptr(PGresult) oids = pg_query(target, "SELECT ARRAY[$1::regclass::oid]", PARAMETERS(table->label), error);
    return oids != NULL &&
           column_dependencies_read(pg_database(target), PQgetvalue(oids, 0, 0), note_last, attnum, error);
}
