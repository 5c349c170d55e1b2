/* The *target state*: what trailhub keeps in a target besides the rows and the position. It is written in the same
 * transactions as the rows. The rules of target.h apply. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"
#include "proto/protocol.pb-c.h"

typedef struct Target Target;

typedef enum {
    TABLE_UNKNOWN,    /* nothing is stored about it, so any rows that it has are the site's */
    TABLE_NEEDS_LOAD, /* its changes are skipped until it has been copied */
    TABLE_LIVE,
    TABLE_RETIRED, /* it has left the configuration, and keeps its rows */
} TableState;

typedef struct {
    char *source;
    bool is_ours; /* `source` is the connection's */
    TableState state;
    uint64_t rule_hash;
    uint64_t column_hash;
    uint64_t load_hash;
    uint64_t discards;
    bool is_diverged; /* it has had a discard since it was last known to equal the source */
    char *schema;
    char *name;
    uint32_t relation_oid; /* the driver's ID for it */
    uint32_t source_oid;
    char *source_label;
} StoredTableState;

/* A change that was not applied. */
typedef struct {
    const Pb__Table *table;
    const char *operation;
    uint64_t lsn;
    const char *sqlstate;
    const char *cause;
    const char *old_row; /* as JSON, for people; NULL if the change has none */
    const char *new_row;
    uint64_t old_key; /* a hash of the table and the row's key; 0 if the change has no such row */
    uint64_t new_key;
    const void *record; /* as it was in the trail */
    size_t record_bytes;
} NewDiscard;

/* A discard that may be retried. The caller frees `label` and `record`. */
typedef struct {
    int64_t id;
    char *label;
    uint64_t lsn;
    uint64_t column_hash; /* of the table that the record was written for */
    uint64_t load_hash;
    GBytes *record;
} OpenDiscard;

/* The columns of a driver's query for an OpenDiscard. */
enum {
    OPEN_DISCARD_ID,
    OPEN_DISCARD_LABEL,
    OPEN_DISCARD_LSN,
    OPEN_DISCARD_COLUMN_HASH,
    OPEN_DISCARD_LOAD_HASH,
    OPEN_DISCARD_RECORD
};

typedef enum {
    DISCARD_OPEN,
    DISCARD_RETRIED,
    DISCARD_OVERTAKEN, /* by a later change of its row or its table, so it must never be applied */
} DiscardState;

typedef struct {
    const char *table_prefix; /* of the tables that hold the target state, for hints */

    /* Returns a StoredTableState by label, for all sources. First forgets our tables that the site dropped or replaced.
     * Unless `labels` is NULL, it handles only those; the array ends with NULL. */
    GHashTable *(*read_tables)(Target *target, const char *const *labels, GError **error);
    /* Stores the state and the hashes of a table that exists. Fails if another source feeds it. */
    bool (*set_table)(Target *target, const Pb__Table *table, TableState state, GError **error);
    /* Sets a live table to TABLE_NEEDS_LOAD, and keeps its hashes. A NULL label means every live table. */
    bool (*request_load)(Target *target, const char *label, GError **error);
    /* The same for a table that is live or needs a load, but it clears the column hash and the load hash. The load then
     * replaces every row. */
    bool (*request_whole_load)(Target *target, const char *label, GError **error);
    bool (*retire)(Target *target, const char *label, GError **error);
    bool (*mark_diverged)(Target *target, const char *label, uint64_t new_discards, GError **error);
    /* Also closes the table's discards, so that they are never applied. */
    bool (*mark_equal)(Target *target, const char *label, GError **error);
    /* For a cut that is new to the target: the next commit compares its dependencies with the stored ones. No I/O. */
    void (*expect_dependencies)(Target *target, const Pb__Plan *plan);
} TableStateDriver;

typedef struct {
    bool (*add)(Target *target, const NewDiscard *discard, GError **error);
    /* Overtakes the open discards with an ID below `before` that have one of `keys`, an array of uint64_t. */
    bool (*overtake_rows)(Target *target, const GArray *keys, int64_t before, GError **error);
    bool (*overtake_table)(Target *target, const char *label, GError **error);
    /* `sqlstate` and `cause` are for DISCARD_OPEN, and otherwise NULL. */
    bool (*set_state)(Target *target, int64_t id, DiscardState state, const char *sqlstate, const char *cause,
                      GError **error);
    /* The next three read the discards whose IDs `request` lists, or all if it lists none. */
    /* Reads the first open one whose ID is above `discard->id`. Leaves `record` NULL if there is none. */
    bool (*next_open)(Target *target, const Pb__AgentRequest *request, OpenDiscard *discard, GError **error);
    bool (*count_overtaken)(Target *target, const Pb__AgentRequest *request, uint64_t *count, GError **error);
    /* Sets the reply's `discards`, `unsettled` and `open`. */
    bool (*list)(Target *target, const Pb__AgentRequest *request, unsigned limit, Pb__Reply *reply, GError **error);
} DiscardDriver;

typedef struct {
    /* Whether the target is itself a source under our source's name. Writes nothing, so it may precede all else. */
    bool (*is_a_source)(Target *target, bool *answer, GError **error);
    /* Whether it is the very database that the cut was read from. */
    bool (*is_source_of)(Target *target, const Pb__Cut *cut, bool *answer, GError **error);
    /* Stores which hub and which source database feed it. One of them may change. Fails if both have. */
    bool (*set_origin)(Target *target, uint64_t hub, const Pb__Cut *cut, GError **error);
    /* Returns the plan's tables whose rows have come, through other hubs, from the table that they would go to. */
    GPtrArray *(*find_cycles)(Target *target, const Pb__Plan *plan, GError **error);
    /* Stores the tables that each table's rows have passed through, for a capture that reads this database. */
    bool (*set_upstreams)(Target *target, const Pb__Plan *plan, GError **error);
} OriginDriver;

/* How the drivers store a state other than TABLE_UNKNOWN. */
const char *table_state_name(TableState state);
TableState table_state_from_name(const char *name);

/* Frees its texts, but not the state itself. */
void stored_table_state_clear(StoredTableState *table);
/* An empty result for read_tables(). It owns its keys and values. */
GHashTable *stored_table_states_new(void);
