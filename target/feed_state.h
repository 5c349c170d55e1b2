/* What ingest needs of a target besides target.h: where its feed stands, and tables that it defines itself. All of it
 * is written in the same transactions as the rows. The rules of target.h apply. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "proto/feed.pb-c.h"
#include "proto/protocol.pb-c.h"

typedef struct Target Target;

typedef bool (*HistoryVisitor)(void *context, Cursor history, GError **error);

typedef struct {
    /* Comes after read_position(), and before the other calls. Sets `*position` to what write_position() has stored
     * last, and leaves it NULL if there is none. */
    bool (*read_position)(Target *target, GBytes **position, GError **error);
    /* Visits the histories that write_position() has kept, the oldest first. */
    bool (*read_history)(Target *target, HistoryVisitor visit, void *context, GError **error);
    /* Call before commit(). `history` has `entries` entries. Older histories are forgotten once the later ones have at
     * least `kept` entries. */
    bool (*write_position)(Target *target, GBytes *position, GBytes *history, uint64_t entries, uint64_t kept,
                           GError **error);

    /* Returns each Pb__FeedTableState that write_state() has stored. */
    GPtrArray *(*read_states)(Target *target, GError **error);
    bool (*write_state)(Target *target, const Pb__FeedTableState *state, GError **error);
    /* Returns a Pb__TableDiscards for each table with discards. */
    GPtrArray *(*count_discards)(Target *target, GError **error);

    /* Returns the table with its label, its columns and its best key. If it is missing, its OID is 0. */
    Pb__Table *(*read_table)(Target *target, const char *schema, const char *name, GError **error);
    /* Returns the sorted labels of those Pb__TableNames that are no tables. */
    GPtrArray *(*find_missing)(Target *target, const GPtrArray *names, GError **error);
    /* Creates the table with its schema, its map's columns and its key. */
    bool (*create_table)(Target *target, const Pb__Table *table, GError **error);
    bool (*add_column)(Target *target, const Pb__Table *table, const Pb__Column *column, GError **error);
} FeedDriver;
