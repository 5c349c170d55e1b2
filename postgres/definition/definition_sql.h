/* The statements that create what a definition describes. No I/O. */
#pragma once

#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

#include <glib.h>

#include <stdbool.h>

/* Its name, type and collation. */
void definition_append_attribute(GString *sql, const Pb__ColumnDefinition *column);
/* Without its default. */
void definition_append_column(GString *sql, const Pb__ColumnDefinition *column);
/* CREATE TABLE, without defaults, keys and indexes. */
char *definition_table_sql(const Pb__Table *table, const Pb__TableDefinition *definition);
/* The statement that adds a key or an index. If its name is taken, PostgreSQL chooses one. */
char *definition_index_sql(const Pb__Table *table, const Pb__IndexDefinition *index, bool name_is_taken);
/* ALTER TYPE and its name, or for a row type ALTER TABLE. */
GString *definition_begin_alter(const Pb__Need *type);
/* The CREATE statement. NULL for a base type, a multirange or a routine, which cannot be created from a definition. A
 * domain gets no constraints, because the source's own values may break them. A row type is created as a composite
 * type. */
char *definition_need_sql(const Pb__Need *need);
