/* What a database makes of a table's `map`. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

typedef struct {
    const Pb__MappedColumn *formula;
    GArray *inputs; /* indexes of the columns that it reads */
    char *type;     /* of its result */
    bool is_immutable;
} MapExpression;

typedef struct {
    const Pb__Table *table;
    GPtrArray *types;  /* of each column as an input: the source's, or text where this database lacks that */
    GArray *mentioned; /* indexes of the columns that an expression may name, if only where the planner drops that */
    MapExpression *computations; /* for each formula */
} CompiledMap;

/* `table` is as spokes get it, and is borrowed. `wanted` is NULL, or has for the name of a column the type that its
 * result must be cast to. Evaluates nothing but constants. If an expression does not compile, this fails with
 * ERROR_PROBLEM and its place, and leaves the connection and its transaction as they were. */
CompiledMap *map_compile(Database *database, const Pb__Table *table, GHashTable *wanted, GError **error);
void compiled_map_free(CompiledMap *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledMap, compiled_map_free)

/* These do no I/O. */

void map_append_expression(GString *sql, const MapExpression *computation);
/* Behind a text value in a select list: makes it the input `column`. */
void map_append_input(GString *sql, const CompiledMap *mapping, uint32_t column);
bool map_expression_reads(const MapExpression *computation, uint32_t column);
