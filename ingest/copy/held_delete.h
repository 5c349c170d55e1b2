/* Debezium sends a change of a key as a delete and an insert, and that insert may lack the row's LOBs. So a delete is
 * held until the next change, and such a pair becomes an update again. No I/O. */
#pragma once

#include "ingest/copy/binding.h"
#include "ingest/transport/transport.h"
#include "proto/record.h"

typedef struct {
    const Binding *binding; /* NULL if none is held */
    FeedPlace place;
    Change change; /* borrows from `row` */
    GString *row;
    GString *row_id;
} HeldDelete;

HeldDelete *held_delete_new(void);
void held_delete_free(HeldDelete *held);

/* Copies the old row of `change`. None may be held. */
void held_delete_set(HeldDelete *held, const Binding *binding, const Change *change, Value row_id, FeedPlace place);
/* If the insert is of the held delete's row, this makes it the update of that row, and forgets the delete. The update
 * borrows from `held` until the next held_delete_set(). */
bool held_delete_join(HeldDelete *held, const Binding *binding, Change *insert, Value row_id);
