/* How one source and each of its tables will fare: what `check` shows, and what `prepare` works from. Read-only. It
 * keeps no other statement waiting for a second, and gives up on a lock after a few. */
#pragma once

#include "capture/plan/table_resolver.h"
#include "postgres/compat/source_summary.h"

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
} RowMoves;

typedef struct {
    const CatalogTable *table;
    bool is_valid;          /* the survey found no fault with it */
    GPtrArray *bad_columns; /* names of those that are like large objects or lack equality */
    RowCounts *counts;      /* NULL unless its rows were counted */
    RowMoves *rule_changes; /* for each spoke; NULL unless there is a former spec, under which some subset differs */
} CheckedTable;

/* A relation that a wildcard does not match. */
typedef struct {
    char *label;
    char *kind; /* such as "view" */
} UnmatchedRelation;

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
    ResolvedTables *former_resolved;
    GPtrArray *findings;
    ResolvedTables *resolved; /* NULL if the source could not be read, and then what follows says nothing */
    char *slot;               /* which also names the publication */
    char *whereabouts;        /* of its database */
    SourceSummary *outline;   /* NULL unless the source was checked to the end */
    GHashTable *spellings;    /* from each column name that SQL has to quote to how it does */
    char *version;
    bool is_schema_ours; /* nothing in the schema trailhub belongs to a lesser role */
    bool sends_generated;
    bool has_failover_slots;
    char *lc_monetary;  /* the database's own */
    char *money_column; /* one of those that hold money, for people; NULL if none does */
    SourceState state;
    char *upgrade; /* as from upgrade_sql() */
    EventTriggerState watch;
    bool event_trigger_is_stale; /* `prepare` has to install it, or to tell it the file's entries */
    GArray *tables;              /* of CheckedTable: the survey's that exist and hold rows */
    GArray *unmatched;           /* of UnmatchedRelation */
} SourceReport;

/* Borrows `source` and `spec`, and checks what needs no server. */
SourceReport *source_report_new(const char *source, const Pb__Spec *spec);
void source_report_free(SourceReport *report);

/* What is left for `prepare` to do. These need only that the inspection has a survey. */

static inline bool source_report_needs_setup(const SourceReport *report)
{
    return !report->state.has_schema || !report->state.publishes_everything;
}

static inline bool source_report_needs_slot(const SourceReport *report)
{
    return !report->state.has_slot || report->resets;
}

static inline bool source_report_has_work(const SourceReport *report)
{
    return report->upgrade[0] != '\0' || source_report_needs_setup(report) || report->event_trigger_is_stale ||
           report->state.surplus->len > 0 || report->state.unprepared->len > 0 || source_report_needs_slot(report);
}

static inline CheckedTable *checked_table(const SourceReport *report, guint i)
{
    return &g_array_index(report->tables, CheckedTable, i);
}

/* A column's name as SQL needs it, which is also how the file takes it. */
static inline const char *source_report_spell(const SourceReport *report, const char *column)
{
    const char *quoted = g_hash_table_lookup(report->spellings, column);
    return quoted != NULL ? quoted : column;
}
