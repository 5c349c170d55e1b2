/* Debezium's snapshot rows and DDL, which belong to no transaction. Each is given as a transaction of its own. */
#pragma once

#include "ingest/read/ordering.h"

typedef struct SingleChanges SingleChanges;

/* `position` may be NULL. */
SingleChanges *single_changes_new(OrderingContext *context, const Pb__SnapshotPosition *position);
void single_changes_free(SingleChanges *singles);
Pb__SnapshotPosition *single_changes_save(const SingleChanges *singles);

void single_changes_add(SingleChanges *singles, const FeedEvent *event);

/* These return a flat change, or a cursor that has failed. The first gives a row, or DDL that comes before it. */
Cursor single_changes_next_row(SingleChanges *singles, FeedTransaction *transaction);
/* DDL that is not after that SCN or, if the SCN is 0, not after that record. */
Cursor single_changes_next_ddl(SingleChanges *singles, uint64_t scn, uint64_t record, FeedTransaction *transaction);

/* The record of the oldest that waits, or NO_RECORD. */
uint64_t single_changes_first_record(SingleChanges *singles);
/* The record of the newest DDL, or 0 if none waits. */
uint64_t single_changes_last_ddl_record(const SingleChanges *singles);
