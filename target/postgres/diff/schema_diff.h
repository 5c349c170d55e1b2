/* Works out the statements that apply a source's change of a table to the target. It compares three definitions, so
 * that it skips what is already done, and drops only what a spoke has created. No I/O. */
#pragma once

#include "target/postgres/session/ddl_script.h"

/* Begins the name of a type that a spoke has renamed, to make room for the source's new type. */
#define REPLACED_TYPE_PREFIX "trailhub replaced "

/* All borrowed. */
typedef struct {
    const Pb__Table *table;
    const Pb__TableDefinition *previous; /* the source's, as last applied to the target; NULL at the first load */
    Pb__TableDefinition *wanted;         /* the source's now; the diff marks in it what a spoke has created */
    const Pb__TableDefinition *own;      /* the target's now */
    bool is_loading;                     /* the table's rows need not be kept */
    bool halts;                          /* `ddl: stop`: an object with the right name counts as the operator's work */
    DdlScript *script;                   /* receives the statements */
    const char *source;
    const char *default_compression; /* the target's */
} SchemaDiff;

/* Adds all statements. New indexes are only shown, and marked `is_due`: create_table_indexes() builds them. Without
 * `previous`, the table is the site's, and only its compression is changed. */
void schema_diff(const SchemaDiff *diff);

/* For a load: whether each column stays as it is, so that no statement needs the table to be empty. */
bool schema_diff_keeps_columns(const SchemaDiff *diff);
/* Needs `previous`. */
bool schema_diff_drops_unique_index(const SchemaDiff *diff);
/* Whether the column must stop using a user-defined type. A default or index that names that type cannot be kept. */
bool schema_diff_leaves_user_type(const SchemaDiff *diff, const char *column);
/* Whether it is a generated column that must be dropped and added again. That drops its indexes too. */
bool schema_diff_regenerates(const SchemaDiff *diff, const char *column);
/* Precedes dropping the target's column `attnum`, or with 0 the table. Keeps its sequences that other columns use. */
void schema_diff_keep_sequences(DdlScript *script, const char *table, uint32_t attnum, const char *source);

/* Parts of schema_diff(). `previous` is NULL for a new column. `own` is the target's, after the statements so far. */
void schema_diff_drop_indexes(const SchemaDiff *diff);
void schema_diff_add_indexes(const SchemaDiff *diff);
void schema_diff_change_compression(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                                    const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own);
void schema_diff_change_default(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                                const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own);
/* Whether the target's default came from the source, and must be dropped before the column gets another type. */
bool schema_diff_default_blocks_retype(const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *previous,
                                       const Pb__ColumnDefinition *own);
