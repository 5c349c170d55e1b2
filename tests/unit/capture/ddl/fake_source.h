/* A source's tables in memory, and the events and cuts that the event trigger and the poll would make of them. */
#pragma once

#include "capture/ddl/current_plan.h"
#include "tests/unit/proto/notation.h"

enum {
    INT = 23,
    TEXT = 25,
    MONEY = 790,
    VARCHAR = 1043,
    HUE = 20000, /* the one enum */
    TABLES = 3,
    FIRST_OID = 30000,
    MAX_PARTS = 64
};

typedef struct {
    const char *name;
    uint32_t type;
    unsigned version; /* of its row in the catalog */
    bool is_dropped;
} FakeColumn;

typedef struct {
    uint32_t oid;
    uint32_t file;
    const char *bounds;
} FakeLeaf;

/* It begins with the columns id, zone and note, and the key id. Its rule reads zone, and its one other index is oid
 * + 1. */
typedef struct {
    uint32_t oid;
    const char *name;
    FakeColumn columns[MAX_PARTS]; /* by attnum, less 1 */
    unsigned column_count;
    FakeLeaf leaves[MAX_PARTS];
    unsigned leaf_count;
} FakeTable;

typedef struct {
    FakeTable tables[TABLES];
    const char *labels[MAX_PARTS]; /* of the enum; ends with NULL */
    Pb__TableSpec *entry;          /* the wildcard for all tables */
    Pb__Spec *spec;
    uint64_t xid;         /* of the transaction that writes the events */
    uint64_t open_xid;    /* another that they do not see yet, or 0 */
    uint64_t lsn;         /* of its commit */
    CurrentPlan *current; /* as capture has it */
    Pb__Cut *in_trail;    /* as a reader of capture's cuts has it */
} FakeSource;

extern FakeSource source;

void fake_source_set_up(void);
void fake_source_tear_down(void);

/* A cut with the tables as they are now. */
Pb__Cut *read_catalog(void);
/* Gives capture such a cut, which it takes over, or one that is read now. */
void take_cut(Pb__Cut *cut, uint64_t read_lsn);
void poll_catalog(void);

/* These give capture an event, and return how many tables it has changed. `members` are those of a JSON object. */
unsigned send_event(const char *members, ...) G_GNUC_PRINTF(1, 2);
/* `fresh` is a leaf that is new and empty, or 0. */
unsigned describe(const FakeTable *table, uint32_t fresh);
unsigned describe_last_leaf(const FakeTable *table, uint32_t fresh);
/* Renames or adds the enum's label at that index. */
unsigned set_label(unsigned index, const char *label);
/* Returns whether a cut was written. */
bool commit(void);

void add_column(FakeTable *table, const char *name, uint32_t type);

static inline const Pb__Table *planned(unsigned index)
{
    return current_plan_cut(source.current)->plan->tables[index];
}

static inline Pb__LoadReason load_reason(unsigned index)
{
    return planned(index)->change->needs_load;
}
