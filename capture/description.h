/* An event that the event trigger has written into the log: a table's description, or a smaller change. No I/O. */
#pragma once

#include "postgres/database.h"
#include "proto/value.h"

typedef struct Description Description;

/* From a logical message in the transaction `xid`. NULL unless it was signed with `key` for that transaction. */
Description *description_from_message(const Value *content, const char *key, uint32_t xid);
/* From the last column of trailhub.schema_changes, which a backlog from before an upgrade has. NULL if it is damaged.
 */
Description *description_from_row(const Value *value);
void description_free(Description *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Description, description_free)

/* The members that watch.sql and watch_triggers.sql name. One that is missing is 0, NULL or empty. */
int64_t description_number(const Description *description, const char *key);
const char *description_text(const Description *description, const char *key);
bool description_lists(Description *description, const char *key, int64_t number);
/* Whether the transaction of that ID is its own, or had committed when it was made. */
bool description_has_seen(Description *description, uint64_t transaction);
/* As if the query had been asked. It lasts as long as the description. */
const PGresult *description_rows(Description *description, const char *key);
