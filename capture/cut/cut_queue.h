/* Carries cuts from the control thread, which makes them, to the stream's thread, which puts each in its place.
 *
 * The place of a snapshot's cut is known only after the snapshot is taken, and the stream must not pass that place.
 * The queue's gate sees to that. */
#pragma once

#include "capture/cut/stream_gate.h"
#include "proto/plan.pb-c.h"

typedef struct CutQueue CutQueue;

/* Wakes `stream` when a cut is added. */
CutQueue *cut_queue_new(Latch *stream);
void cut_queue_free(CutQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CutQueue, cut_queue_free)

StreamGate *cut_queue_gate(const CutQueue *queue);

/* For the control thread. Whether there is room for the few cuts of one round. If not, the stream is standing still or
 * far behind. */
bool cut_queue_has_room(CutQueue *queue);
/* Takes over a cut. Its place is after the commits that end at or before `lsn`, and after the cuts added earlier. Its
 * plan is sure to include the commits that start before `read_lsn`. */
void cut_queue_add(CutQueue *queue, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn);
/* The next cut cannot come before this. */
uint64_t cut_queue_last_lsn(const CutQueue *queue);

/* For the stream's thread. The next cut, if it is due once all commits that start before `lsn` are read. */
Pb__Cut *cut_queue_take(CutQueue *queue, uint64_t lsn, uint64_t *read_lsn);
