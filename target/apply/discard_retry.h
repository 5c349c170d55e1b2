/* An agent's side of `trailhub discards --retry`. */
#pragma once

#include "target/apply/discarder.h"

/* Finds the table that a discard was written for. Leaves `*found` NULL if that table is gone or has changed since.
 * Otherwise it also sets `*index`, for Record.table. */
typedef bool (*DiscardTableFinder)(void *context, const OpenDiscard *discard, const TargetTable **found,
                                   uint32_t *index, GError **error);

typedef struct {
    Applier *applier;
    Discarder *discarder;
    DiscardTableFinder find_table;
    void *context;
    Pb__Reply *reply; /* counts the outcomes */
} DiscardRetry;

/* Applies the open discards again, in order. Call between transactions; it commits. A discard that is refused again
 * stays open. One whose table has changed since is overtaken. */
MUST_CHECK bool discard_retry_run(const DiscardRetry *retry, const Pb__AgentRequest *request, GError **error);
