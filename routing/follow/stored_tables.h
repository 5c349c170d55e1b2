/* Which tables the row store holds under one plan, and their maps. One thread.
 *
 * A table is *filled* when the store has all its rows. Indexes and link counts are derived from those rows, and are
 * built again when the plan changes them. The store's inventory records what is filled and complete, for the next
 * router. */
#pragma once

#include "routing/follow/link_graph.h"
#include "routing/follow/stored_row.h"

/* The map that has the inventory. The store's owner may use its other keys. */
#define INVENTORY_MAP "inventory"

typedef struct {
    uint32_t index; /* in the plan */
    const Pb__Table *table;
    CompiledRule *rule;
    const TableLinks *links;
    GArray *key;                        /* of KeyPart; NULL if the table does not belong in the store */
    Pb__RowStoreTable *inventory_entry; /* NULL unless it is filled; so are all its maps */
    StoreMap *rows;
    GPtrArray *indexes; /* a map for each link to an anchor; a key is the link's key and then the row's */

    /* The commit router's notes on the current transaction. */
    StoreMap *touched; /* NULL unless its anchors are filled too, so that its rows can be routed */
    StoreMap *updates; /* the keys of updated rows, in the order of their first change */
    uint64_t changed_rows;
    bool has_changed_anchors;
    bool has_lost_values; /* an update or a delete has given up values that other rows could take */
} TableInStore;

typedef struct {
    const Pb__Plan *plan;
    RowStore *store;
    LinkGraph *graph;
    TableInStore *by_index; /* for each table of the plan */
    GPtrArray *order;       /* those that belong in the store, each after its anchors */
    GHashTable *complete;   /* the names of the maps that are complete */
    GHashTable *opened;     /* and of those that are in use, while the maps are being opened */
    bool has_changed;       /* other tables may be filled than before; the owner clears this */

    /* Work space. */
    GString *key;
    GString *bytes;
    Value row[MAX_COLUMNS];
} StoredTables;

/* Borrows everything. `rules` has a CompiledRule for each table. If the plan `is_new`, a table that needs a load loses
 * its rows. `before` is NULL, or the table that a table change has just replaced. May scan rows, to build derived maps.
 */
StoredTables *stored_tables_new(const Pb__Plan *plan, const GPtrArray *rules, RowStore *store, bool is_new,
                                const Pb__Table *before, GError **error);
void stored_tables_free(StoredTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredTables, stored_tables_free)

/* Drops the rows of a table that no longer match the source's. With NULL, it only opens and builds the maps. */
void stored_tables_invalidate(StoredTables *tables, TableInStore *stored);
void stored_tables_invalidate_all(StoredTables *tables);
/* The labels of the tables that belong in the store but are not filled, in an array that ends with NULL. */
char **stored_tables_unfilled(const StoredTables *tables);
/* Why the table's changes cannot be routed, or NO_LOAD. If an anchor is at fault, sets `*anchor` to its label. */
Pb__LoadReason stored_table_stall_reason(const StoredTables *tables, const TableInStore *stored, const char **anchor);

/* Stores a record of a snapshot that was taken at the current position. Skips tables that are filled. */
MUST_CHECK bool stored_tables_fill(StoredTables *tables, const Record *record, GError **error);
/* After the last record. The rows of an incomplete snapshot are dropped. */
MUST_CHECK bool stored_tables_end_fill(StoredTables *tables, bool is_complete, GError **error);

/* The spokes of a row, by its table's rule and anchors. The table must have `touched`. Fails as rule_match() does. */
MUST_CHECK bool stored_tables_match(StoredTables *tables, const TableInStore *stored, const Value *row, Moment moment,
                                    SpokeSet *set);
/* Sets `entry` to the row's key in the index of that link. Returns false if a value of the link is NULL. */
bool stored_tables_index_entry(const FollowLink *link, const Value *row, Cursor key, GString *entry);
