/* Reads a trail's files for the `trail` commands. It takes no lock and changes nothing, so a role may be writing them.
 * It also sees blocks that are not synced yet, and may still be removed. It holds one block in memory at a time. */
#pragma once

#include "trail/block.h"

/* One end of a range, inclusive. All zero for no limit. */
typedef struct {
    uint64_t value;
    enum {
        BOUND_NONE,
        BOUND_LSN,
        BOUND_SEQUENCE,
    } kind;
} DumpBound;

typedef enum {
    ENTRY_RECORD,
    ENTRY_GAP,        /* transactions up to this sequence are not in the trail */
    ENTRY_UNFINISHED, /* the files end within this transaction */
} DumpEntryKind;

/* Valid only during the visitor's call. */
typedef struct {
    DumpEntryKind kind;
    Position position; /* of its transaction */
    const Record *record;
    const Pb__Table *table; /* if the record names one */
    const Change *change;   /* of an insert, update or delete */
    const Pb__Cut *cut;     /* if the record is one */
} DumpEntry;

typedef struct {
    bool (*entry)(void *context, const DumpEntry *entry); /* false ends the walk */
    /* Called for each plan, also outside the range. Optional. */
    void (*plan)(void *context, const Pb__Plan *plan);
    /* Called when something cannot be read. The walk continues with the next segment. */
    void (*problem)(void *context, const GError *problem);
    void *context;
} DumpVisitor;

typedef struct DumpReader DumpReader;

/* `path` is a trail's directory, or one segment under any name. Segments that are created later are not seen. */
DumpReader *dump_reader_open(const char *path, GError **error);
void dump_reader_close(DumpReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DumpReader, dump_reader_close)

void dump_reader_walk(const DumpReader *reader, DumpBound from, DumpBound to, const DumpVisitor *visitor);

typedef struct {
    size_t segments;
    uint64_t bytes;
    Position first; /* all zero if it holds no transaction */
    Position last;
} DumpSummary;

/* Reads only the ends of the trail. Fails if it meets damage, and still fills in what it can. */
MUST_CHECK bool dump_reader_summarize(const DumpReader *reader, DumpSummary *summary, GError **error);
size_t dump_reader_segments(const DumpReader *reader);
