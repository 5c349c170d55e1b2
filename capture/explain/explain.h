/* Where one row goes, by the code that routes, and why. It asks the source as `check` does, and changes nothing. */
#pragma once

#include "capture/explain/follow_trace.h"
#include "capture/explain/given_row.h"
#include "capture/plan/table_resolver.h"
#include "config/config.h"

typedef enum {
    VERDICT_UNLISTED, /* no entry of the file comes to the table */
    VERDICT_SKIPPED,
    VERDICT_NO_RULE,
    VERDICT_MATCHED,   /* the rule holds for the spokes that get it */
    VERDICT_OTHERWISE, /* for none, and so that spoke gets it */
    VERDICT_UNROUTED,  /* for none, and none gets it */
    VERDICT_FOLLOWS,   /* it goes where its givers go, as far as its rule allows */
} Verdict;

typedef struct {
    Verdict verdict;
    char *label;    /* the table's; for a partition, that of the table whose entry it falls under */
    Pb__Spec *spec; /* the spokes, and unless it is unlisted first its entry, narrowed to the table */

    /* Only for a table that is replicated. */
    ResolvedTables *resolved;
    GivenRow *row;
    bool *gets; /* for each spoke */
    FollowTrace *chain;
} Explanation;

/* `given` is an array of GivenValue. Fails with the table's first fault, if it has one. */
Explanation *explanation_make(const Dsn *dsn, const Pb__Spec *spec, const TableName *table, const GArray *given,
                              GError **error);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
