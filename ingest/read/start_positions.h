/* The transport positions that reading could start from after a restart. It keeps a bounded number. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GBytes *position;
    uint64_t record_count; /* of the records before it */
    uint64_t end_count;    /* of their FEED_END events */
} StartPosition;

typedef struct {
    GArray *list;     /* of StartPosition, the oldest first; never empty */
    uint64_t spacing; /* in records */
} StartPositions;

/* These take over the position. */
void start_positions_init(StartPositions *starts, GBytes *position);
void start_positions_add(StartPositions *starts, StartPosition start);
void start_positions_clear(StartPositions *starts);

/* Whether it is worth the cost to add the position after that many records. */
bool start_positions_wants(const StartPositions *starts, uint64_t record_count, bool is_record_needed);
/* The newest that is before that record. Forgets the older ones. Valid until the next call. */
const StartPosition *start_positions_before(StartPositions *starts, uint64_t record);
