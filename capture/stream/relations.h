/* Matches the relations that pgoutput describes with the tables of the plan. No I/O. */
#pragma once

#include "capture/ddl/catalog_probe.h"
#include "capture/stream/pgoutput.h"

typedef struct Relation {
    const Pb__Table *table;  /* NULL if the plan does not replicate the relation */
    uint32_t index;          /* of the table in the plan */
    Pb__LoadReason mismatch; /* how the relation differs from the plan's table, if it does */
    bool logs_too_little;    /* its replica identity lacks old values that the table needs */
    uint32_t *order;         /* for each column, its index in the table; columns that only a child has come last */
    const GArray *logged;    /* LoggedColumns, one for each entry of `order` */
    GArray *columns;         /* the same, without the generated ones that the plan ignores */
    char identity;           /* pg_class.relreplident */
    struct Relation *next;   /* the same relation in another table, if it inherits from several */

    /* What the catalog has said about it. */
    bool is_checked;
    LeafLayout *layout; /* NULL if its columns go by their names */
    uint64_t checked_labels;
} Relation;

typedef struct Relations Relations;

Relations *relations_new(void);
void relations_free(Relations *relations);

/* Borrows the plan until the next call. */
void relations_set_plan(Relations *relations, const Pb__Plan *plan);
void relations_describe(Relations *relations, uint32_t oid, Cursor description);
/* Valid until either of those is called. Fails with ERROR_CORRUPT for a relation that was never described. */
Relation *relations_find(Relations *relations, uint32_t oid, GError **error);
/* Takes over the layout, which replaces the match by names. */
void relation_set_layout(Relation *relation, LeafLayout *layout);
