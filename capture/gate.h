/* How cuts get from the thread that makes them to their place in the stream. Thread-safe.
 *
 * A snapshot's place is known only once it has been taken, and until then the stream must not pass it. So the gate is
 * closed first: a transaction that was let through before had committed before, and lies before the snapshot. */
#pragma once

#include "base/latch.h"
#include "proto/plan.pb-c.h"

typedef struct Gate Gate;

/* Wakes `reader` whenever there is news. */
Gate *gate_new(Latch *reader);
void gate_free(Gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gate, gate_free)

void gate_close(Gate *gate);
void gate_open(Gate *gate);
/* Takes over a cut that belongs after the commits that end at or before `lsn`, and after the cuts added earlier. Its
 * plan is sure to have the commits that start before `read_lsn`. */
void gate_add(Gate *gate, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn);
/* Each cut holds a whole plan, so make none while this is false: the stream is standing still, or far behind. */
bool gate_has_room(Gate *gate);

/* Before each transaction the reader waits until this is true, and then takes what is due. */
bool gate_is_open(const Gate *gate);
/* The next cut, if it is due once all commits that start before `lsn` are read. */
Pb__Cut *gate_take(Gate *gate, uint64_t lsn, uint64_t *read_lsn);

/* The way back: the reader posts the plan that the stream has, which amendments change, for the cutter to compare the
 * catalog with. There is none to collect while a cut is on its way. */
void gate_post(Gate *gate, const Pb__Plan *plan);
Pb__Plan *gate_collect(Gate *gate);
