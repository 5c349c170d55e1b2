/* Bounds the connections of strangers, in number and in time. On the loop's thread.
 *
 * A newcomer always gets a place, or a flood could lock everyone out. The one that gives way is the oldest from the
 * address that holds the most, so a flood from one host displaces only itself. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

typedef struct Lobby Lobby;
typedef struct Place Place;

/* Must end the guest's connection, and call lobby_leave(). */
typedef void (*Expeller)(void *guest, const GError *cause);

/* Has fewer places where they would be over a quarter of the files that the process may open. */
Lobby *lobby_new(Loop *loop, unsigned places, int64_t stay_ms, Expeller expeller);
/* Expels those that are left. */
void lobby_free(Lobby *lobby);

Place *lobby_enter(Lobby *lobby, const char *address, void *guest);
void lobby_leave(Place *place);
