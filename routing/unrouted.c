#include "routing/unrouted.h"

#include "proto/message.h"

struct Unrouted {
    GMutex lock;
    GHashTable *counts; /* by label */
};

Unrouted *unrouted_new(void)
{
    Unrouted *unrouted = g_new(Unrouted, 1);

    g_mutex_init(&unrouted->lock);
    unrouted->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return unrouted;
}

void unrouted_free(Unrouted *unrouted)
{
    g_hash_table_unref(unrouted->counts);
    g_mutex_clear(&unrouted->lock);
    g_free(unrouted);
}

UnroutedCounts *unrouted_counts(Unrouted *unrouted, const char *label)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&unrouted->lock);
    UnroutedCounts *counts = g_hash_table_lookup(unrouted->counts, label);

    if (counts == NULL) {
        counts = g_new0(UnroutedCounts, 1);
        g_hash_table_insert(unrouted->counts, g_strdup(label), counts);
    }
    return counts;
}

Pb__UnroutedRows *unrouted_describe(Unrouted *unrouted, const char *label)
{
    const UnroutedCounts *counts = unrouted_counts(unrouted, label);

    if (counts->changes == 0 && counts->rows == 0) {
        return NULL;
    }
    Pb__UnroutedRows *description = MESSAGE_NEW(unrouted_rows);
    description->table = g_strdup(label);
    description->changes = counts->changes;
    description->rows = counts->rows;
    return description;
}
