/* Shares this host's processors between the databases on it that one process drives. Thread-safe.
 *
 * A source decodes its backlog on one core, and all else waits for that. Many targets that apply at once would crowd it
 * out, and then leave it to run alone. So while a source has a core reserved, they take turns on the others. */
#pragma once

#include "base/latch.h"

typedef struct Cores Cores;

Cores *cores_new(unsigned count);
void cores_free(Cores *cores);

void cores_reserve(Cores *cores);
void cores_release(Cores *cores);

/* Sets `*has_turn` once a core is free, or leaves it false as soon as none is reserved. */
MUST_CHECK bool cores_await_turn(Cores *cores, const Latch *latch, bool *has_turn, GError **error);
void cores_end_turn(Cores *cores);
