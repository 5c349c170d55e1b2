/* The result of checking one source and its tables. `check` shows it, and `prepare` works from it. */
#pragma once

#include "capture/common/upgrade_record.h"
#include "capture/plan/table_resolver.h"
#include "postgres/catalog/publication.h"
#include "postgres/client/rows.h"
#include "postgres/compat/source_summary.h"

typedef enum {
    COUNT_FOR_ERRORS, /* a sample, and only of the tables that have a rule */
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
    bool is_valid;          /* its entry and its rule fit the table */
    GPtrArray *bad_columns; /* names of the columns that are large or have no equality operator */
    RowCounts *counts;      /* NULL unless its rows were counted */
    RowMoves *rule_changes; /* for each spoke; NULL unless some subset differs under the former spec */
} CheckedTable;

/* What `prepare` has already made. */
typedef struct {
    bool has_schema;
    bool has_publication;
    bool publishes_everything;
    GeneratedColumns generated;
    bool has_slot;
    UpgradeRecord server;
    KeptSlot kept_slot;    /* after an upgrade of the server */
    GPtrArray *surplus;    /* labels of the tables that are published but not listed, or are published only in part */
    GPtrArray *unprepared; /* the CatalogLeaves that it must still alter or publish, borrowed */
} SourceState;

typedef struct {
    const char *source;
    const Pb__Spec *spec;
    const Dsn *dsn;
    bool resets;            /* the slot is to be made again, so it is no error if it is lost */
    bool accepts_upgrade;   /* it is no error if the server was upgraded, because `prepare` follows */
    bool keeps_unlisted;    /* tables that the spec lacks stay published */
    const Pb__Spec *former; /* the spec in force, to count the rows that a change would move; may be NULL */
    ResolvedTables *former_resolved;
    GPtrArray *findings;
    ResolvedTables *resolved; /* NULL if the source could not be read; the fields below are then not valid */
    char *slot;               /* also the name of the publication */
    char *database_identity;
    char *system;           /* the server's identifier; NULL if the user may not replicate */
    SourceSummary *summary; /* NULL unless the source was checked to the end */
    GHashTable *spellings;  /* maps each column name that SQL has to quote to its quoted form */
    char *version;
    bool is_schema_ours; /* nothing in the schema trailhub belongs to a role with fewer rights */
    int version_number;  /* as in server_version_num */
    SourceState state;
    char *upgrade; /* from upgrade_sql() */
    EventTriggerState event_trigger;
    bool event_trigger_is_stale; /* `prepare` must install it, or give it the configuration's entries */
    GArray *tables;              /* of CheckedTable: the resolved tables that exist and hold rows */
    Rows *unmatched;             /* the label and kind of each relation that the wildcards do not match */
} SourceReport;

/* Borrows its arguments, and checks what needs no server. */
SourceReport *source_report_new(const char *source, const Pb__Spec *spec, const Dsn *dsn);
void source_report_free(SourceReport *report);
void source_report_set_version(SourceReport *report, int version_number);

/* As config_is_migration(). Of such a source, the report has only `findings`, `version` and `slot`. */
static inline bool source_report_is_migration(const SourceReport *report)
{
    return report->spec->is_copy && report->spec->n_spokes == 0;
}

/* What is left for `prepare` to do. These need `resolved` to be set. */

static inline bool source_report_needs_setup(const SourceReport *report)
{
    return !report->state.has_schema || !report->state.publishes_everything ||
           report->state.generated == GENERATED_NOT_PUBLISHED || report->state.server.is_pending;
}

static inline bool source_report_needs_slot(const SourceReport *report)
{
    return !report->state.has_slot || report->resets ||
           (report->state.server.is_pending && report->state.kept_slot.xmin == 0);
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

/* A column's name as it is written in SQL and in the configuration. */
static inline const char *source_report_spell(const SourceReport *report, const char *column)
{
    const char *quoted = g_hash_table_lookup(report->spellings, column);
    return quoted != NULL ? quoted : column;
}

/* A connection that can change nothing, and waits for a lock for two seconds at most. */
Database *source_connect_read_only(const Dsn *dsn, const char *who, Latch *latch, GError **error);
