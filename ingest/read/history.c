#include "ingest/read/history.h"

struct History {
    HistoryEntry *ring;
    size_t length;
    uint64_t count;    /* of all entries that were ever in the ring */
    GHashTable *index; /* a set of entries in the ring, by the hash that each starts with */
    GString *added;
    Pb__Forgotten forgotten;
    uint64_t highest_scn;
};

History *history_new(size_t length, const Pb__Forgotten *forgotten)
{
    History *history = g_new0(History, 1);

    history->ring = g_new(HistoryEntry, length);
    history->length = length;
    history->index = g_hash_table_new(g_int64_hash, g_int64_equal);
    history->added = g_string_new(NULL);
    pb__forgotten__init(&history->forgotten);
    if (forgotten != NULL) {
        history->forgotten.any = forgotten->any;
        history->forgotten.transaction_scn = forgotten->transaction_scn;
    }
    history->highest_scn = history->forgotten.transaction_scn;
    return history;
}

void history_free(History *history)
{
    g_free(history->ring);
    g_hash_table_unref(history->index);
    g_string_free(history->added, TRUE);
    g_free(history);
}

static void forget(History *history, const HistoryEntry *entry)
{
    Pb__Forgotten *forgotten = &history->forgotten;

    forgotten->any = true;
    if (entry->change_count != HISTORY_SINGLE) {
        forgotten->transaction_scn = MAX(forgotten->transaction_scn, entry->scn);
    }
    if (history_find(history, entry->hash) == entry) {
        g_hash_table_remove(history->index, entry);
    }
}

static void remember(History *history, HistoryEntry entry)
{
    HistoryEntry *slot = &history->ring[history->count % history->length];

    if (history->count++ >= history->length) {
        forget(history, slot);
    }
    *slot = entry;
    g_hash_table_add(history->index, slot);
    if (entry.change_count != HISTORY_SINGLE) {
        history->highest_scn = MAX(history->highest_scn, entry.scn);
    }
}

bool history_load(History *history, Cursor entries, GError **error)
{
    if (cursor_left(&entries) % HISTORY_ENTRY_BYTES != 0) {
        return error_set(error, ERROR_CORRUPT, "the copy's history of the feed's transactions is damaged");
    }
    while (cursor_left(&entries) > 0) {
        HistoryEntry entry = {.hash = cursor_u64(&entries)};
        entry.scn = cursor_u64(&entries);
        entry.change_count = cursor_u32(&entries);
        entry.first_change = cursor_u32(&entries);
        remember(history, entry);
    }
    return true;
}

void history_add(History *history, HistoryEntry entry)
{
    uint8_t *at = bytes_reserve(history->added, HISTORY_ENTRY_BYTES);

    at = put_integer(at, entry.hash, sizeof entry.hash);
    at = put_integer(at, entry.scn, sizeof entry.scn);
    at = put_integer(at, entry.change_count, sizeof entry.change_count);
    bytes_advance(history->added, put_integer(at, entry.first_change, sizeof entry.first_change));
    remember(history, entry);
}

GBytes *history_take_added(History *history)
{
    GBytes *added = g_bytes_new(history->added->str, history->added->len);

    bytes_reset(&history->added);
    return added;
}

const HistoryEntry *history_find(const History *history, uint64_t hash)
{
    return g_hash_table_lookup(history->index, &hash);
}

const Pb__Forgotten *history_forgotten(const History *history)
{
    return &history->forgotten;
}

uint64_t history_highest_scn(const History *history)
{
    return history->highest_scn;
}
