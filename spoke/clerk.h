/* Lists a source's discards for the operator, on a thread and a connection of its own, so that the spoke goes on
 * meanwhile, or stays stopped. For the loop's thread. */
#pragma once

#include "postgres/dsn.h"
#include "proto/link.h"

typedef struct Clerk Clerk;

/* Borrows the DSN and the spoke's name. */
Clerk *clerk_start(const Dsn *dsn, const char *spoke, Link *link, const Pb__Inquiry *inquiry);
void clerk_free(Clerk *clerk);
bool clerk_has_ended(const Clerk *clerk);
