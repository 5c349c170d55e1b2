/* How cuts get from the thread that makes them to their place in the stream. Thread-safe.
 *
 * A snapshot's place is known only once it has been taken, and until then the stream must not pass it. So the gate is
 * closed first: a transaction that was let through before had committed before, and lies before the snapshot. */
#pragma once

#include "base/latch.h"
#include "proto/plan.pb-c.h"

typedef struct CutQueue CutQueue;

/* Wakes `reader` whenever there is news. */
CutQueue *cut_queue_new(Latch *reader);
void cut_queue_free(CutQueue *cut_queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CutQueue, cut_queue_free)

void cut_queue_close(CutQueue *cut_queue);
void cut_queue_open(CutQueue *cut_queue);
/* Takes over a cut that belongs after the commits that end at or before `lsn`, and after the cuts added earlier. Its
 * plan is sure to have the commits that start before `read_lsn`. */
void cut_queue_add(CutQueue *cut_queue, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn);
/* Each cut holds a whole plan, so make none while this is false: the stream is standing still, or far behind. */
bool cut_queue_has_room(CutQueue *cut_queue);

/* Before each transaction the reader waits until this is true, and then takes what is due. */
bool cut_queue_is_open(const CutQueue *cut_queue);
/* The next cut, if it is due once all commits that start before `lsn` are read. */
Pb__Cut *cut_queue_take(CutQueue *cut_queue, uint64_t lsn, uint64_t *read_lsn);

/* The way back: the reader posts the plan that the stream has, which amendments change, for the cutter to compare the
 * catalog with. There is none to collect while a cut is on its way. */
void cut_queue_post(CutQueue *cut_queue, const Pb__Plan *plan);
Pb__Plan *cut_queue_collect(CutQueue *cut_queue);
