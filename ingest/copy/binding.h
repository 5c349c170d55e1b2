/* Connects one version of a feed's table to its table in the copy. Creates that table, or adds columns to it. */
#pragma once

#include "ingest/copy/layout.h"

typedef struct {
    OracleTable *oracle;
    const FeedTable *feed;
    Layout layout;
    TargetTable *target_table; /* NULL if ingest does not write the table; `layout` is not set then */
} Binding;

/* All borrowed. */
typedef struct {
    Target *target;
    OracleTables *tables;
    Pb__FeedFormat format;
} BindingScope;

/* Works in the open transaction. `snapshot_scn` is 0 unless the change at hand is a snapshot row. Fails if the table
 * has missed changes, or cannot take these. */
Binding *binding_new(const BindingScope *scope, const FeedTable *feed, uint64_t snapshot_scn, GError **error);
/* Enough to truncate the table. Its `target_table` is also NULL if the copy does not have the table. */
Binding *binding_new_bare(const BindingScope *scope, OracleTable *oracle, GError **error);
/* For the discards of the table that the copy has under `label`, which have `column_hash`. Leaves `*binding` NULL if
 * there is none. */
MUST_CHECK bool binding_new_stored(const BindingScope *scope, const char *label, uint64_t column_hash,
                                   Binding **binding, GError **error);
/* Accepts NULL. */
void binding_free(Binding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binding, binding_free)

/* Sets the error that the copy lacks the feed's column with that index. Returns false. */
bool binding_lacks_column(const Binding *binding, uint32_t index, const char *why, GError **error);
