/* An event that the event trigger has written into the log: a table's description, or a smaller change. No I/O. */
#pragma once

#include "postgres/client/database.h"
#include "proto/value.h"

typedef struct DdlEvent DdlEvent;

/* From a logical message in the transaction `xid`. NULL unless it was signed with `key` for that transaction. */
DdlEvent *ddl_event_from_message(const Value *content, const char *key, uint32_t xid);
/* From the last column of trailhub.schema_changes, which a backlog from before an upgrade has. NULL if it is damaged.
 */
DdlEvent *ddl_event_from_row(const Value *value);
void ddl_event_free(DdlEvent *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlEvent, ddl_event_free)

/* The members that describe_tables.sql and triggers.sql name. One that is missing is 0, NULL or empty. */
int64_t ddl_event_number(const DdlEvent *description, const char *key);
const char *ddl_event_text(const DdlEvent *description, const char *key);
bool ddl_event_lists(DdlEvent *description, const char *key, int64_t number);
/* Whether the transaction of that ID is its own, or had committed when it was made. */
bool ddl_event_has_seen(DdlEvent *description, uint64_t transaction);
/* As if the query had been asked. It lasts as long as the description. */
const PGresult *ddl_event_rows(DdlEvent *description, const char *key);
