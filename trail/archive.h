/* Reads a trail's files as they lie, for people. It takes no lock and changes nothing, so a role may be writing them,
 * and it sees what that has not synced and may yet take back. It holds one block in memory at a time. */
#pragma once

#include "trail/block.h"

/* An end of a range, which includes it. All zero for none. */
typedef struct {
    uint64_t value;
    enum {
        BOUND_NONE,
        BOUND_LSN,
        BOUND_SEQUENCE,
    } kind;
} Bound;

typedef enum {
    ENTRY_RECORD,
    ENTRY_GAP,        /* transactions up to this sequence are not in the trail */
    ENTRY_UNFINISHED, /* the files end within this transaction */
} EntryKind;

/* Valid during the call that it is given to. */
typedef struct {
    EntryKind kind;
    Position position; /* of its transaction */
    const Record *record;
    const Pb__Table *table; /* if the record names one */
    const Change *change;   /* of an insert, update or delete */
    const Pb__Cut *cut;     /* if the record is one */
} Entry;

typedef struct {
    bool (*entry)(void *context, const Entry *entry); /* false ends the walk */
    /* Told of each plan that is met, also outside the range. Optional. */
    void (*plan)(void *context, const Pb__Plan *plan);
    /* Something cannot be read. The walk goes on with the next segment. */
    void (*flaw)(void *context, const GError *flaw);
    void *context;
} ArchiveVisitor;

typedef struct Archive Archive;

/* `path` is a trail's directory, or one segment under any name. Segments that come later are not seen. */
Archive *archive_open(const char *path, GError **error);
void archive_close(Archive *archive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_close)

void archive_walk(const Archive *archive, Bound from, Bound to, const ArchiveVisitor *visitor);

typedef struct {
    size_t segments;
    uint64_t bytes;
    Position first; /* all zero if it holds no transaction */
    Position last;
} ArchiveSummary;

/* Reads only the ends of the trail. Fails if it meets damage, and still fills in what it can. */
MUST_CHECK bool archive_summarize(const Archive *archive, ArchiveSummary *summary, GError **error);
size_t archive_segments(const Archive *archive);
