/* A first-in, first-out queue of byte strings. All but its two ends is kept in a SpillMap. */
#pragma once

#include "ingest/read/spill_map.h"

typedef struct {
    SpillMap *map;
    GString *head; /* holds the oldest items, from `head_offset` */
    size_t head_offset;
    uint64_t first_page; /* the keys of the pages between head and tail */
    uint64_t end_page;
    GString *tail;
    uint64_t length;
} SpillQueue;

void spill_queue_init(SpillQueue *queue, SpillMap *map);
/* Leaves its pages in the map. */
void spill_queue_clear(SpillQueue *queue);

void spill_queue_push(SpillQueue *queue, const void *item, size_t length);
/* The oldest item, or a cursor that has failed if there is none or the map has failed. It is not aligned, and is valid
 * until the next peek. */
Cursor spill_queue_peek(SpillQueue *queue);
/* Copies the start of the oldest item. Returns false if there is none. */
bool spill_queue_peek_into(SpillQueue *queue, void *item, size_t length);
/* Removes the oldest item and returns it, as spill_queue_peek() does. */
Cursor spill_queue_pop(SpillQueue *queue);
