/* Keeps the row store in line with one plan: which tables' rows it has, and the indexes and supports that are made from
 * those. The store's inventory carries that from one keeper to the next. One thread. */
#pragma once

#include "routing/follow/link_graph.h"
#include "routing/follow/stored_row.h"

/* The drawer that has the inventory. Its other keys are free for the store's owner. */
#define INVENTORY_MAP "inventory"

/* One of the plan's tables. All drawers are NULL unless it is seeded. */
typedef struct {
    uint32_t index;
    const Pb__Table *table;
    CompiledRule *rule;
    GArray *key;                        /* of KeyPart; NULL unless the table is kept */
    Pb__RowStoreTable *inventory_entry; /* NULL unless it is seeded: the store has all its rows */
    StoreMap *rows;
    GPtrArray *indexes; /* for each bond that it takes by, a Drawer whose keys are the bond's and then the row's */

    /* The settler's notes of the present transaction. */
    StoreMap *touched; /* NULL unless its givers are seeded too, so that its rows can be judged */
    StoreMap *updates; /* with it: rows' keys, under numbers that order them */
    uint64_t changed_rows;
    bool has_changed_anchors;
    bool has_lost_values; /* by an update or a delete */
} StoredTable;

typedef struct {
    const Pb__Plan *plan;
    RowStore *store;
    LinkGraph *graph;
    GHashTable *complete;  /* the names of the drawers that it has filled */
    StoredTable *by_index; /* for each table */
    GArray *order;         /* the indexes of those that are kept, by rank */
    bool has_changed;      /* of which are seeded; for its owner to clear */
    GString *key;
    GString *bytes;
    Value row[MAX_COLUMNS];
} StoredTables;

/* Borrows all; `routes` is as from plan_compile(). If the plan `is_new`, a table that needs a load is no longer seeded.
 * If `before` is not NULL, an amendment has just replaced it. Makes what is missing from the rows, which takes a scan.
 */
StoredTables *stored_tables_new(const Pb__Plan *plan, const GPtrArray *rule, RowStore *store, bool is_new,
                                const Pb__Table *before, GError **error);
void stored_tables_free(StoredTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredTables, stored_tables_free)

/* The member's rows can no longer be relied on. With NULL, this only brings the store into line. */
void stored_tables_invalidate(StoredTables *tables, StoredTable *stored);
void stored_tables_invalidate_all(StoredTables *tables);
/* The labels of the tables that are kept but not seeded, in an array that ends with NULL. */
char **stored_tables_unfilled(const StoredTables *tables);
/* Why its changes cannot be routed, or NO_LOAD if they can. If another table is at fault, sets `*anchor` to its label.
 */
Pb__LoadReason stored_table_stall_reason(const StoredTables *tables, const StoredTable *stored, const char **anchor);

/* Takes a record of a snapshot that equals the log at the present position. Passes over tables that are seeded. */
MUST_CHECK bool stored_tables_fill(StoredTables *tables, const Record *record, GError **error);
/* After the last; if the snapshot is not complete, what it has brought is dropped. */
MUST_CHECK bool stored_tables_end_fill(StoredTables *tables, bool is_complete, GError **error);

/* Where a row of a member that has `touched` belongs, as link_graph_narrow() has it. Fails as rule_match() does. */
MUST_CHECK bool stored_tables_match(StoredTables *tables, const StoredTable *stored, const Value *row, Moment moment,
                                    SpokeSet *set);
/* Makes `entry` the row's in the index of that bond, unless one of its values there is NULL. */
bool stored_tables_index_entry(const FollowLink *link, const Value *row, Cursor key, GString *entry);
