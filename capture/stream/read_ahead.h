/* Copies of the events that were read before their turn. One thread; no I/O. */
#pragma once

#include "capture/stream/stream_event.h"

/* Starts as zero. */
typedef struct {
    GPtrArray *events; /* NULL if there are none */
    guint taken;
    guint peeked; /* counts from `taken` */
} ReadAhead;

void read_ahead_clear(ReadAhead *ahead);
/* Copies an event that has just been peeked at. */
void read_ahead_add(ReadAhead *ahead, const StreamEvent *event);
/* The oldest event, which is valid until the next call of this. Peeking then starts again after it. */
bool read_ahead_take(ReadAhead *ahead, StreamEvent *event);
/* The oldest event that has been neither taken nor peeked at. */
bool read_ahead_peek(ReadAhead *ahead, StreamEvent *event);
