/* How a leaf's rows in the log become rows of the plan's table, when the names of the columns cannot be trusted. */
#pragma once

#include "capture/ddl/column_match.h"
#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"
#include "proto/record.h"

typedef struct {
    /* For each logged column, its index in the table, or the table's `n_columns` if its values are left out. */
    uint32_t *order;
    /* The values of the table's last columns, which were added after these rows. NULL for a NULL. */
    GPtrArray *fills;
    bool is_as_planned; /* the logged columns are the table's, with the same names and types */
    bool can_convert;   /* the table has each logged column that still exists, and `fills` has all its others */
} LeafLayout;

/* `logged` has LoggedColumns. Leaves `*layout` NULL if they cannot be told apart. `*last_seen` is the highest attnum
 * that earlier rows of the table had, or 0; this raises it. Takes no locks. */
MUST_CHECK bool leaf_layout_read(Database *database, const Pb__Table *table, const Pb__Leaf *leaf, const GArray *logged,
                                 uint32_t *last_seen, LeafLayout **layout, GError **error);
void leaf_layout_free(LeafLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LeafLayout, leaf_layout_free)

/* Adds the fills to both rows, which then borrow from the layout. No I/O. */
void leaf_layout_fill(const LeafLayout *layout, const Pb__Table *table, Change *change);
