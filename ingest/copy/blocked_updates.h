/* Oracle checks unique indexes at the end of a statement, and PostgreSQL at each row. So after `SET id = id + 1`, an
 * update may need a value that only a later one gives up. Such *blocked* updates are kept here, and then written all at
 * once. */
#pragma once

#include "ingest/copy/binding.h"
#include "ingest/transport/transport.h"
#include "target/apply/applier.h"

typedef struct {
    const Binding *binding;
    GBytes *bytes; /* of `record` */
    Record record;
    FeedPlace place;
} BlockedUpdate;

typedef struct {
    GArray *updates;  /* of BlockedUpdate, in the feed's order */
    GHashTable *keys; /* the label of each table, alone and with the old and the new key of each update */
    size_t bytes;
} BlockedUpdates;

void blocked_updates_init(BlockedUpdates *blocked);
void blocked_updates_clear(BlockedUpdates *blocked);

/* Copies the record, whose rows are `change`. Returns false if there is no room for it. */
bool blocked_updates_add(BlockedUpdates *blocked, const Binding *binding, const Record *record, const Change *change,
                         FeedPlace place);
/* Whether they must be written before the next change of that table: one that is no update, for which `update` is NULL,
 * or an update that must be of a later statement. Changes of other tables may come in the middle of a statement, from
 * its triggers.
 */
bool blocked_updates_precede(const BlockedUpdates *blocked, const Binding *binding, const Change *update);
/* Writes them all at once, and keeps them. If the copy refuses that, nothing is changed. */
MUST_CHECK bool blocked_updates_write(const BlockedUpdates *blocked, Applier *applier, bool *are_written,
                                      GError **error);
/* Hands them over, and leaves none. */
GArray *blocked_updates_take(BlockedUpdates *blocked);
