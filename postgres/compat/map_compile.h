/* Has a database check the expressions of a table's `map`, and report their inputs and types. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

typedef struct {
    const Pb__MappedColumn *mapped;
    GArray *inputs; /* indexes of the columns that it reads */
    char *type;     /* of its result */
    bool is_immutable;
} MapExpression;

typedef struct {
    const Pb__Table *table;
    GPtrArray *types;  /* for each column: the source's type, or text if this database lacks it */
    GArray *mentioned; /* indexes of the columns whose names occur in an expression, even in a part that is not used */
    MapExpression *expressions; /* for each mapped column */
} CompiledMap;

/* `table` is a spoke's view, and is borrowed. `wanted` is NULL, or maps a column's name to the type that its result
 * must be cast to. Evaluates only constants. If an expression does not compile, this fails with ERROR_PROBLEM, and
 * leaves the connection and its transaction as they were. */
CompiledMap *map_compile(Database *database, const Pb__Table *table, GHashTable *wanted, GError **error);
void compiled_map_free(CompiledMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledMap, compiled_map_free)

/* These do no I/O. */

void map_append_expression(GString *sql, const MapExpression *compiled);
/* Appends the cast and the name that turn a text value in a select list into the input `column`. */
void map_append_input(GString *sql, const CompiledMap *map, uint32_t column);
bool map_expression_reads(const MapExpression *compiled, uint32_t column);
