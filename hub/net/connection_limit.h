/* Bounds the connections of strangers, in number and in time. On the loop's thread.
 *
 * A newcomer always gets a place, or a flood could lock everyone out. The one that gives way is the oldest from the
 * address that holds the most, so a flood from one host displaces only itself. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

typedef struct ConnectionLimit ConnectionLimit;
typedef struct LimitEntry LimitEntry;

/* Must end the guest's connection, and call connection_limit_leave(). */
typedef void (*Expeller)(void *guest, const GError *cause);

/* Has fewer places where they would be over a quarter of the files that the process may open. */
ConnectionLimit *connection_limit_new(Loop *loop, unsigned places, int64_t stay_ms, Expeller expeller);
/* Expels those that are left. */
void connection_limit_free(ConnectionLimit *limit);

LimitEntry *connection_limit_enter(ConnectionLimit *limit, const char *address, void *guest);
void connection_limit_leave(LimitEntry *place);
