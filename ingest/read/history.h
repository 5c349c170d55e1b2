/* The last transactions that were finished, to recognise them when they are delivered again. No I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ingest/read/feed_position.pb-c.h"

enum {
    HISTORY_ENTRY_BYTES = 24,
    HISTORY_SINGLE = 0 /* the change_count of a snapshot row, or of DDL that belongs to no transaction */
};
#define HISTORY_UNCOUNTED UINT32_MAX

typedef struct {
    uint64_t hash;
    uint64_t scn; /* 0 if unknown */
    uint32_t change_count;
    uint32_t first_change; /* the low bits of its flat_change_hash(), if the changes were counted */
} HistoryEntry;

typedef struct History History;

/* `forgotten` may be NULL. */
History *history_new(size_t length, const Pb__Forgotten *forgotten);
void history_free(History *history);
/* Adds entries that history_take_added() has returned. */
MUST_CHECK bool history_load(History *history, Cursor entries, GError **error);

void history_add(History *history, HistoryEntry entry);
/* The stored form of the entries that history_add() was given since the last call. */
GBytes *history_take_added(History *history);

/* The newest entry with that hash, or NULL. Valid until the next one is added. */
const HistoryEntry *history_find(const History *history, uint64_t hash);
const Pb__Forgotten *history_forgotten(const History *history);
/* Of any transaction, forgotten or not. */
uint64_t history_highest_scn(const History *history);
