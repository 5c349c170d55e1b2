/* Works out what a table's change on the source comes to on the target. What is there already is left out, and only
 * what a spoke has created is dropped. No I/O. */
#pragma once

#include "target/postgres/session/ddl_script.h"

/* Begins the name of a type that a spoke has renamed, to make room for the source's new type. */
#define REPLACED_TYPE_PREFIX "trailhub replaced "

/* All borrowed. */
typedef struct {
    const Pb__Table *table;
    const Pb__TableDefinition *previous; /* the source's, as the target last took it */
    Pb__TableDefinition *wanted;         /* the source's now; it is given what the ledger is to know of it */
    const Pb__TableDefinition *own;      /* the target's */
    bool is_loading;                     /* the table's rows need not be kept */
    bool halts;                          /* the operator makes the changes, so a namesake is taken for one of those */
    DdlScript *script;                   /* gets the steps */
    const char *source;
    const char *default_compression; /* the target's */
} SchemaDiff;

/* Whether the source's column of that name has to give up a type that is not built in. What names that type in a
 * default or an index cannot be converted with it. */
bool schema_diff_leaves_user_type(const SchemaDiff *diff, const char *column);
/* Whether it is a generated column that has to be dropped and added again, which takes its indexes too. */
bool schema_diff_regenerates(const SchemaDiff *diff, const char *column);
/* NULL if there is none of that name. */
const Pb__ColumnDefinition *schema_diff_find_column(const Pb__TableDefinition *definition, const char *name);
/* `former` is NULL for a new column, and `own` is the target's as the steps so far leave it. */
void schema_diff_change_compression(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                                    const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own);

/* The only change to a site's table at its first load, when there is no former definition. */
void schema_diff_match_compression(const SchemaDiff *diff);

/* These come in this order. */
void schema_diff_drop_indexes(const SchemaDiff *diff);
void schema_diff_change_columns(const SchemaDiff *diff);
/* Marks those that are due, for the creator. */
void schema_diff_add_indexes(const SchemaDiff *diff);
