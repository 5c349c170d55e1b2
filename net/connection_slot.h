/* Hands a worker thread the present connection to a peer, which the loop may replace at any time. Thread-safe. */
#pragma once

#include "net/connection.h"

typedef struct ConnectionSlot ConnectionSlot;

/* Wakes `latch` at each change. */
ConnectionSlot *connection_slot_new(Latch *latch);
void connection_slot_free(ConnectionSlot *slot);

/* `conn` may be NULL. */
void connection_slot_set(ConnectionSlot *slot, Connection *conn);
/* A new reference, or NULL. */
Connection *connection_slot_get(void *slot);
