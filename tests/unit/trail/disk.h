/* A trail in a scratch directory, for a suite that uses disk_set_up() and disk_tear_down(). */
#pragma once

#include "tests/unit/trail/tape.h"
#include "trail/writer.h"

/* Fills a block by itself. */
#define WIDE "I0:0123456789012345678901234567890123456789"

enum {
    BLOCK_PER_SEGMENT = 1,
    ONE_SEGMENT = 1 << 20
};

typedef struct {
    char *directory;
    ConfigTrail config;
    TrailWriter *writer;
} Disk;

extern Disk disk;

void disk_set_up(void);
void disk_tear_down(void);

void disk_close(void);
/* Closes the writer first, if there is one. */
void disk_open(uint64_t segment_bytes);
Trail *disk_trail(void);
/* Appends the blocks that pack() makes of the script. A cut bears the script as its origin. */
void disk_append(const char *script);
/* Also syncs and publishes. */
void disk_commit(const char *script);
void disk_purge(uint64_t acknowledged);

/* The numbers of the segment files, such as "2 3". */
const char *disk_segments(void);
GString *disk_load(uint64_t segment);
void disk_store(uint64_t segment, const char *bytes, size_t length);
