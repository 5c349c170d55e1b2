#include "postgres/compat/map_compile.h"

#include "plan/table.h"
#include "postgres/client/quote.h"

#define INPUT "trailhub_input_"

/* With a list of parameters, even an empty one, PostgreSQL accepts only one statement. */
#define ONE_STATEMENT ((const char *const[]){NULL})

typedef struct {
    Database *database;
    CompiledMap *map;
    GString *row; /* a FROM clause with the table's columns */
} MapCompiler;

void compiled_map_free(CompiledMap *map)
{
    for (size_t i = 0; i < map->table->n_map; i++) {
        g_array_unref(map->expressions[i].inputs);
        g_free(map->expressions[i].type);
    }
    g_free(map->expressions);
    g_ptr_array_unref(map->types);
    g_array_unref(map->mentioned);
    g_free(map);
}

void map_append_expression(GString *sql, const MapExpression *compiled)
{
    /* The expression may end in a comment. */
    g_string_append_printf(sql, "(%s\n)", compiled->mapped->expression);
}

void map_append_input(GString *sql, const CompiledMap *map, uint32_t column)
{
    g_string_append_printf(sql, "::%s ", (const char *)map->types->pdata[column]);
    quote_identifier(sql, map->table->columns[column]->name);
}

bool map_expression_reads(const MapExpression *compiled, uint32_t column)
{
    for (guint i = 0; i < compiled->inputs->len; i++) {
        if (g_array_index(compiled->inputs, uint32_t, i) == column) {
            return true;
        }
    }
    return false;
}

static bool read_types(const MapCompiler *compiler, GError **error)
{
    const Pb__Table *table = compiler->map->table;
    g_autoptr(GString) types = array_new();

    for (size_t i = 0; i < table->n_columns; i++) {
        array_add(types, table->columns[i]->base_type);
    }
    g_autoptr(PGresult) known =
        database_query(compiler->database,
                       "SELECT CASE WHEN to_regtype(t) IS NULL THEN 'text' ELSE t END FROM unnest($1::text[]) AS t",
                       PARAMETERS(types->str), error);
    for (int row = 0; row < PQntuples(known); row++) {
        g_ptr_array_add(compiler->map->types, result_copy(known, row, 0));
    }
    return known != NULL;
}

/* The planner substitutes the inner names into the expression, where they are easy to find. */
static void build_row(const MapCompiler *compiler)
{
    const CompiledMap *map = compiler->map;

    g_string_assign(compiler->row, " FROM (SELECT ");
    for (uint32_t i = 0; i < map->table->n_columns; i++) {
        g_string_append_printf(compiler->row, "%s" INPUT "%u", i > 0 ? ", " : "", i);
        map_append_input(compiler->row, map, i);
    }
    g_string_append(compiler->row, " FROM json_to_record('{}') AS t(");
    for (uint32_t i = 0; i < MAX(map->table->n_columns, 1); i++) {
        g_string_append_printf(compiler->row, "%s" INPUT "%u %s", i > 0 ? ", " : "", i,
                               i < map->types->len ? (const char *)map->types->pdata[i] : "text");
    }
    g_string_append(compiler->row, ")) AS \"a row\"");
}

static char *explain(const MapCompiler *compiler, const char *query, GError **error)
{
    g_autofree char *sql = g_strconcat("EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) ", query, NULL);
    g_autoptr(PGresult) plan = database_query(compiler->database, sql, ONE_STATEMENT, error);

    return plan != NULL ? result_copy(plan, 0, 0) : NULL;
}

/* The planner removes a contradiction only if the expression is immutable. A WHERE clause also refuses aggregates and
 * set-returning functions. */
static bool find_mutability(const MapCompiler *compiler, const char *expression, MapExpression *compiled,
                            GError **error)
{
    g_autofree char *query = g_strdup_printf("SELECT%s WHERE num_nulls(%s) IS NULL AND num_nulls(%s) IS NOT NULL",
                                             compiler->row->str, expression, expression);
    g_autofree char *plan = explain(compiler, query, error);

    compiled->is_immutable = plan != NULL && strstr(plan, "\"Function Scan\"") == NULL;
    return plan != NULL;
}

static bool find_inputs(const MapCompiler *compiler, const char *expression, const char *type, MapExpression *compiled,
                        GError **error)
{
    g_autofree char *query = g_strdup_printf("SELECT %s::%s%s", expression, type, compiler->row->str);
    g_autofree char *plan = explain(compiler, query, error);

    for (const char *at = plan; at != NULL && (at = strstr(at, INPUT)) != NULL;) {
        at += strlen(INPUT);
        const uint32_t column = (uint32_t)g_ascii_strtoull(at, NULL, 10);
        if (column < compiler->map->table->n_columns && !map_expression_reads(compiled, column)) {
            g_array_append_val(compiled->inputs, column);
        }
    }
    return plan != NULL;
}

static bool find_type(const MapCompiler *compiler, const char *expression, MapExpression *compiled, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT %s%s LIMIT 0", expression, compiler->row->str);
    g_autoptr(PGresult) none = database_query(compiler->database, sql, ONE_STATEMENT, error);

    if (none == NULL) {
        return false;
    }
    g_autoptr(PGresult) type =
        database_query(compiler->database, "SELECT format_type($1, $2)",
                       PARAMETERS(bigint(PQftype(none, 0)).text, bigint((guint64)PQfmod(none, 0)).text), error);
    compiled->type = type != NULL ? result_copy(type, 0, 0) : NULL;
    return type != NULL;
}

static bool compile_expression(const MapCompiler *compiler, MapExpression *compiled, GHashTable *wanted, GError **error)
{
    const Pb__MappedColumn *mapped = compiled->mapped;
    const char *type = wanted != NULL ? g_hash_table_lookup(wanted, mapped->column) : NULL;
    g_autoptr(GString) expression = g_string_new(NULL);

    map_append_expression(expression, compiled);
    if (find_mutability(compiler, expression->str, compiled, error) &&
        find_type(compiler, expression->str, compiled, error) &&
        find_inputs(compiler, expression->str, type != NULL ? type : compiled->type, compiled, error)) {
        return true;
    }
    if (error_is(*error, ERROR_RETRY)) {
        return false;
    }
    (*error)->code = ERROR_PROBLEM;
    error_prefix(error, "%s: the map of %s does not compile for %s: ", mapped->place,
                 table_source(compiler->map->table).label, mapped->column);
    return error_hint(error, "write one value from the columns that are sent, with 'text' in quotes, and name "
                             "the target's own functions, types and tables with their schema");
}

static bool compile_all(const MapCompiler *compiler, GHashTable *wanted, GError **error)
{
    bool ok = database_execute(compiler->database, "SET LOCAL constraint_exclusion = on", NULL, error) &&
              read_types(compiler, error);

    if (ok) {
        build_row(compiler);
    }
    for (size_t i = 0; ok && i < compiler->map->table->n_map; i++) {
        ok = compile_expression(compiler, &compiler->map->expressions[i], wanted, error);
    }
    return ok;
}

static GArray *find_mentioned(const Pb__Table *table)
{
    GArray *mentioned = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < table->n_columns; i++) {
        bool is_mentioned = false;
        for (size_t k = 0; !is_mentioned && k < table->n_map; k++) {
            is_mentioned = strcasestr(table->map[k]->expression, table->columns[i]->name) != NULL;
        }
        g_array_append_vals(mentioned, &i, is_mentioned);
    }
    return mentioned;
}

CompiledMap *map_compile(Database *database, const Pb__Table *table, GHashTable *wanted, GError **error)
{
    const bool is_nested = PQtransactionStatus(database->connection) != PQTRANS_IDLE;
    g_autoptr(CompiledMap) map = g_new(CompiledMap, 1);
    g_autoptr(GString) row = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;

    *map = (CompiledMap){table, g_ptr_array_new_with_free_func(g_free), find_mentioned(table),
                         g_new(MapExpression, table->n_map)};
    for (size_t i = 0; i < table->n_map; i++) {
        map->expressions[i] =
            (MapExpression){.mapped = table->map[i], .inputs = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    }
    if (!(is_nested ? database_execute(database, "SAVEPOINT mapping", NULL, error)
                    : database_begin(database, READ_ONLY, error))) {
        return NULL;
    }
    const bool ok = compile_all(&(MapCompiler){database, map, row}, wanted, &failure);
    if (!error_is(failure, ERROR_RETRY) &&
        !database_execute(database, is_nested ? "ROLLBACK TO mapping; RELEASE mapping" : "ROLLBACK", NULL, error)) {
        return NULL;
    }
    return ok || error_pass(error, &failure) ? g_steal_pointer(&map) : NULL;
}
