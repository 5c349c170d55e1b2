/* What a spoke needs to create a source's table: its columns, keys and indexes. */
#pragma once

#include "postgres/database.h"
#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

/* Waits for a lock that keeps the table from being read. */
Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error);

/* CREATE TABLE, without keys and indexes. No I/O. */
char *definition_table_sql(const Pb__Table *table, const Pb__TableDefinition *definition);
/* The statement that adds one of them, under its own name unless that is taken. No I/O. */
char *definition_index_sql(const Pb__Table *table, const Pb__IndexDefinition *index, bool name_is_taken);
