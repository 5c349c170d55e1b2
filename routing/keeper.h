/* Keeps the row store in line with one plan: which tables' rows it has, and the indexes and supports that are made from
 * those. The store's inventory carries that from one keeper to the next. One thread. */
#pragma once

#include "routing/kept_row.h"
#include "routing/kinship.h"

/* The drawer that has the inventory. Its other keys are free for the store's owner. */
#define INVENTORY_DRAWER "inventory"

/* One of the plan's tables. All drawers are NULL unless it is seeded. */
typedef struct {
    uint32_t index;
    const Pb__Table *table;
    Routes *routes;
    GArray *key;         /* of KeyPart; NULL unless the table is kept */
    Pb__KeptTable *kept; /* NULL unless it is seeded: the store has all its rows */
    Drawer *rows;
    GPtrArray *indexes; /* for each bond that it takes by, a Drawer whose keys are the bond's and then the row's */

    /* The settler's notes of the present transaction. */
    Drawer *touched; /* NULL unless its givers are seeded too, so that its rows can be judged */
    Drawer *updates; /* with it: rows' keys, under numbers that order them */
    uint64_t changed_rows;
    bool has_shaken_rows;
    bool has_lost_values; /* by an update or a delete */
} Member;

typedef struct {
    const Pb__Plan *plan;
    RowStore *store;
    Kinship *kinship;
    GHashTable *complete; /* the names of the drawers that it has filled */
    Member *members;      /* for each table */
    GArray *order;        /* the indexes of those that are kept, by rank */
    bool has_news;        /* of which are seeded; for its owner to clear */
    GString *key;
    GString *bytes;
    Value row[MAX_COLUMNS];
} Keeper;

/* Borrows all; `routes` is as from plan_compile(). If the plan `is_new`, a table that needs a load is no longer seeded.
 * If `before` is not NULL, an amendment has just replaced it. Makes what is missing from the rows, which takes a scan.
 */
Keeper *keeper_new(const Pb__Plan *plan, const GPtrArray *routes, RowStore *store, bool is_new, const Pb__Table *before,
                   GError **error);
void keeper_free(Keeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper, keeper_free)

/* The member's rows can no longer be relied on. With NULL, this only brings the store into line. */
void keeper_lose(Keeper *keeper, Member *member);
void keeper_lose_all(Keeper *keeper);
/* The labels of the tables that are kept but not seeded, in an array that ends with NULL. */
char **keeper_unseeded(const Keeper *keeper);
/* Its spokes cannot be told of its changes. */
bool member_is_stalled(const Member *member);

/* Takes a record of a snapshot that equals the log at the present position. Passes over tables that are seeded. */
MUST_CHECK bool keeper_seed(Keeper *keeper, const Record *record, GError **error);
/* After the last; if the snapshot is not complete, what it has brought is dropped. */
MUST_CHECK bool keeper_end_seed(Keeper *keeper, bool is_complete, GError **error);

/* Where a row of a member that has `touched` belongs, as bonds_narrow() has it. Fails as routes_match() does. */
MUST_CHECK bool keeper_judge(Keeper *keeper, const Member *member, const Value *row, Moment moment, SpokeSet *set);
/* Makes `entry` the row's in the index of that bond, unless one of its values there is NULL. */
bool keeper_index_entry(const Bond *bond, const Value *row, Cursor key, GString *entry);
