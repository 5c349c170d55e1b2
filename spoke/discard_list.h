/* Lists a source's discards for the operator, on a thread and a connection of its own, so that the spoke goes on
 * meanwhile, or stays stopped. For the loop's thread. */
#pragma once

#include "net/connection.h"
#include "postgres/client/dsn.h"

typedef struct DiscardList DiscardList;

/* Borrows the DSN and the spoke's name. */
DiscardList *discard_list_start(const Dsn *dsn, const char *spoke, Connection *conn, const Pb__AgentRequest *inquiry);
void discard_list_free(DiscardList *list_job);
bool discard_list_has_ended(const DiscardList *list_job);
