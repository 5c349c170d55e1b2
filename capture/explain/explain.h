/* Finds which spokes get one row, and why. It uses the router's rule evaluator, and reads the row's anchors from the
 * source. It changes nothing. */
#pragma once

#include "capture/explain/follow_trace.h"
#include "capture/explain/given_row.h"
#include "capture/plan/table_resolver.h"
#include "config/config.h"

typedef enum {
    VERDICT_UNLISTED, /* no entry of the configuration matches the table */
    VERDICT_SKIPPED,
    VERDICT_NO_RULE,
    VERDICT_MATCHED,   /* the rule holds for the spokes that get it */
    VERDICT_OTHERWISE, /* the rule holds for no spoke, so the `otherwise` spoke gets it */
    VERDICT_UNROUTED,  /* the rule holds for no spoke, and none gets it */
    VERDICT_FOLLOWS,   /* it goes where its anchor rows go, as far as its own rule allows */
} Verdict;

typedef struct {
    Verdict verdict;
    char *label;    /* of the table; for a partition, of the table whose entry covers it */
    Pb__Spec *spec; /* the spokes, and as its first entry the table's, if there is one */

    /* Only for a table that is replicated. */
    ResolvedTables *resolved;
    GivenRow *row;
    FollowTrace trace;
} Explanation;

/* `given` is an array of GivenValue. Fails with the table's first error, if it has one. */
Explanation *explanation_make(const Dsn *dsn, const Pb__Spec *spec, const TableName *table, const GArray *given,
                              GError **error);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
