/* A table is blocked if capture reports it as busy, or one of its anchors. A snapshot could not read it last time. */
#pragma once

#include "hub/state/hub_state.h"

typedef enum {
    BLOCKED_ALL,
    BLOCKED_NOT_DUE, /* only those that are not to be tried again yet */
} BlockedFilter;

/* From the label of each to the Pb__BusyTable at fault. Borrows both, until the next report or cut. */
GHashTable *blocked_tables_find(const HubSource *source, BlockedFilter filter);
/* Those of `labels` that are not blocked. Borrows them. */
GPtrArray *blocked_tables_omit(const HubSource *source, BlockedFilter filter, char *const *labels, size_t count);
/* The cause for the first of `labels` that is blocked, or NULL. */
const char *blocked_tables_cause(const HubSource *source, char *const *labels, size_t count);
/* Removes from `labels` the tables that the spoke has postponed, if they may be waiting for a blocked one. */
void blocked_tables_omit_postponed(const HubSource *source, const Pb__Report *spoke, GPtrArray *labels);
