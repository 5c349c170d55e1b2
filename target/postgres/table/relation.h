/* A source's table as the target has it: columns are matched by name, or computed by its map. */
#pragma once

#include "postgres/compat/map_compile.h"
#include "target/postgres/session/pg_target.h"

typedef struct {
    const char *bare_name;
    char *name;                       /* quoted */
    const MapExpression *computation; /* NULL unless the map computes it */
    uint32_t place;                   /* its index in TargetTable.identity, if it is there */
    bool is_skipped;                  /* a source's column that the target does not store; nothing below is set */
    char *loose_type;                 /* the base type without a modifier: a cast to it never shortens a value */
    char *exact_type;                 /* the base type with its modifier */
    char *equality;                   /* the key index's operator; NULL outside that index */
    char *not_before;                 /* that index's operator for "this value or a later one" */
    char *ordering;                   /* that index's order, for ORDER BY */
    uint32_t type_oid;                /* of the base type */
    uint32_t declared_oid;            /* which may be a domain */
    uint32_t length_limit;            /* of a varchar that is narrower than the source's column; else 0 */
    bool is_narrower;                 /* it may refuse some of the source's values */
    bool is_domain;
    bool has_array_type;
    bool is_generated;
    bool is_identity;         /* GENERATED ALWAYS, which an UPDATE cannot set */
    bool is_cheap_to_compare; /* it has a hashable = that is true whenever the text is equal */
} PgColumn;

typedef struct {
    TargetTable base;
    GPtrArray *mismatches;        /* of GError: why it cannot hold the source's rows; other fields may be unset then */
    GHashTable *mismatch_columns; /* from a mismatch that is about one column to its quoted name */
    uint32_t oid;
    bool is_table;
    bool is_unlogged;       /* it, or a partition */
    char *name;             /* quoted */
    const char *only;       /* "ONLY ", or "" for a partitioned table */
    CompiledMap *mapping;   /* NULL unless the table has a map */
    PgColumn *columns;      /* for each of the source's, and then for each of the map's */
    GArray *written;        /* indexes of the columns that the target does not generate */
    GArray *matched;        /* the target's columns by which a statement finds a row; the key comes first */
    GPtrArray *own_columns; /* quoted names of those that only the target has, and does not generate */
    GPtrArray *unfilled;    /* those among them that are NOT NULL without a default */
    char *encoding;         /* of the source's values, as a literal */
    GArray *limited;        /* indexes of the columns with a length limit */
    GArray *object_columns; /* indexes of the columns of regclass or a like type, or of arrays of those */
    bool key_index_is_unique;
    bool has_competing_index; /* another index that the planner might use for the key's columns */
    bool is_referenced;       /* by a foreign key */
} PgRelation;

/* Borrows `table`. What depends on the target is still unset: see describe.h. */
PgRelation *relation_new(const Pb__Table *table);
void relation_free(PgRelation *relation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PgRelation, relation_free)

static inline const PgRelation *pg_relation(const TargetTable *target_table)
{
    return (const PgRelation *)target_table;
}

/* As the driver's check_row(). PostgreSQL silently drops spaces that do not fit into a varchar. And a regclass value
 * whose object has been dropped arrives as a number, which the target would take for one of its own OIDs. */
MUST_CHECK bool relation_check_row(Target *target, const TargetTable *target_table, const Value *row, GError **error);

static inline uint32_t relation_width(const PgRelation *relation)
{
    return (uint32_t)(relation->base.table->n_columns + relation->base.table->n_map);
}

/* Whether the source's row determines the value in that column. */
static inline bool column_is_comparable(const PgColumn *column)
{
    return !column->is_skipped && (column->computation == NULL || column->computation->is_immutable);
}

/* The quoted names of those columns, each after `prefix`, with commas between them. */
char *relation_column_list(const PgRelation *relation, const GArray *indexes, const char *prefix);
char *relation_key_list(const PgRelation *relation);
/* Those of `tables` (Pb__Table) that are not among `relations`, which are in the same order. */
GPtrArray *relation_find_missing(const GPtrArray *tables, const GPtrArray *relations);
