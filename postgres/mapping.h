/* What a database makes of a table's `map`. */
#pragma once

#include "postgres/database.h"
#include "proto/plan.pb-c.h"

typedef struct {
    const Pb__Formula *formula;
    GArray *inputs; /* indexes of the columns that it reads */
    char *type;     /* of its result */
    bool is_immutable;
} Computation;

typedef struct {
    const Pb__Table *table;
    GPtrArray *types;  /* of each column as an input: the source's, or text where this database lacks that */
    GArray *mentioned; /* indexes of the columns that an expression may name, if only where the planner drops that */
    Computation *computations; /* for each formula */
} Mapping;

/* `table` is as spokes get it, and is borrowed. `wanted` is NULL, or has for the name of a column the type that its
 * result must be cast to. Evaluates nothing but constants. If an expression does not compile, this fails with
 * ERROR_PROBLEM and its place, and leaves the connection and its transaction as they were. */
Mapping *mapping_compile(Database *database, const Pb__Table *table, GHashTable *wanted, GError **error);
void mapping_free(Mapping *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapping, mapping_free)

/* These do no I/O. */

void mapping_append_expression(GString *sql, const Computation *computation);
/* Behind a text value in a select list: makes it the input `column`. */
void mapping_append_input(GString *sql, const Mapping *mapping, uint32_t column);
bool computation_reads(const Computation *computation, uint32_t column);
