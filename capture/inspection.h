/* How one source and each of its tables will fare: what `check` shows, and what `prepare` works from. Read-only. It
 * keeps no other statement waiting for a second, and gives up on a lock after a few. */
#pragma once

#include "capture/survey.h"
#include "postgres/outline.h"

typedef enum {
    COUNT_FOR_ERRORS, /* a sample, of only the tables that have a rule */
    COUNT_SAMPLE,
    COUNT_EXACTLY,
} CountDepth;

/* Where a table's rows go. */
typedef struct {
    bool is_estimate;
    double rows;
    double on_no_spoke;
    double on_several;
    double unjudged;   /* for which the rule cannot be evaluated */
    double by_spoke[]; /* in the order of the spec */
} RowCounts;

typedef struct {
    uint64_t arriving;
    uint64_t leaving;
} RowShift;

typedef struct {
    const CatalogTable *table;
    bool is_sound;          /* the survey found no fault with it */
    GPtrArray *bad_columns; /* names of those that are like large objects or lack equality */
    RowCounts *counts;      /* NULL unless its rows were counted */
    RowShift *shifts;       /* for each spoke; NULL unless there is a former spec, under which some subset differs */
} InspectedTable;

/* A relation that a wildcard does not match. */
typedef struct {
    char *label;
    char *kind; /* such as "view" */
} PassedOver;

/* What `prepare` has already made. */
typedef struct {
    bool has_schema;
    bool has_publication;
    bool publishes_everything;
    bool has_slot;
    GPtrArray *surplus;    /* labels of the tables that are published but not listed, or are published only in part */
    GPtrArray *unprepared; /* the CatalogLeaves that it has yet to alter or publish, borrowed */
} SourceState;

typedef struct {
    const char *source;
    const Pb__Spec *spec;
    bool resets;            /* the slot is to be made anew, so that its loss is no error */
    bool keeps_unlisted;    /* tables that the spec lacks stay published */
    const Pb__Spec *former; /* to count the shifts from; may be NULL */
    Survey *former_survey;
    GPtrArray *findings;
    Survey *survey;        /* NULL if the source could not be read, and then what follows says nothing */
    char *slot;            /* which also names the publication */
    char *whereabouts;     /* of its database */
    Outline *outline;      /* NULL unless the source was checked to the end */
    GHashTable *spellings; /* from each column name that SQL has to quote to how it does */
    char *version;
    bool is_schema_ours; /* nothing in the schema trailhub belongs to a lesser role */
    bool sends_generated;
    bool has_failover_slots;
    char *lc_monetary;  /* the database's own */
    char *money_column; /* one of those that hold money, for people; NULL if none does */
    SourceState state;
    char *upgrade; /* as from upgrade_sql() */
    Watch watch;
    bool watch_is_stale; /* `prepare` has to install it, or to tell it the file's entries */
    GArray *tables;      /* of InspectedTable: the survey's that exist and hold rows */
    GArray *passed_over; /* of PassedOver */
} Inspection;

/* Borrows `source` and `spec`, and checks what needs no server. */
Inspection *inspection_new(const char *source, const Pb__Spec *spec);
void inspection_free(Inspection *inspection);

/* Checks the rest. Whatever goes wrong becomes a finding. */
void inspection_run(Inspection *inspection, const Dsn *dsn, CountDepth depth, Latch *latch);

/* What is left for `prepare` to do. These need only that the inspection has a survey. */

static inline bool inspection_needs_setup(const Inspection *inspection)
{
    return !inspection->state.has_schema || !inspection->state.publishes_everything;
}

static inline bool inspection_needs_slot(const Inspection *inspection)
{
    return !inspection->state.has_slot || inspection->resets;
}

static inline bool inspection_has_work(const Inspection *inspection)
{
    return inspection->upgrade[0] != '\0' || inspection_needs_setup(inspection) || inspection->watch_is_stale ||
           inspection->state.surplus->len > 0 || inspection->state.unprepared->len > 0 ||
           inspection_needs_slot(inspection);
}

static inline InspectedTable *inspected_table(const Inspection *inspection, guint i)
{
    return &g_array_index(inspection->tables, InspectedTable, i);
}

/* A column's name as SQL needs it, which is also how the file takes it. */
static inline const char *inspection_spell(const Inspection *inspection, const char *column)
{
    const char *quoted = g_hash_table_lookup(inspection->spellings, column);
    return quoted != NULL ? quoted : column;
}

/* A connection that can change nothing, and gives up on a lock. */
Database *inspection_connect(const Dsn *dsn, const char *who, Latch *latch, GError **error);
