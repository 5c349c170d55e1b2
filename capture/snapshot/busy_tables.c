#include "capture/snapshot/busy_tables.h"

#include "base/clock.h"
#include "proto/message.h"

enum {
    FIRST_RETRY_MS = 250,
    LONGEST_RETRY_MS = 5000,
    FORGET_MS = 60000
};

typedef struct {
    char *cause;
    unsigned failures;
    int64_t due_ms;
    bool is_due; /* as reported */
} BusyEntry;

struct BusyTables {
    GMutex lock;
    Runner *runner;
    GHashTable *entries; /* by label */
};

static void entry_free(void *data)
{
    g_free(((BusyEntry *)data)->cause);
    g_free(data);
}

static void publish(const BusyTables *busy)
{
    Pb__Report *report = runner_edit(busy->runner);
    g_autoptr(GList) labels = g_list_sort(g_hash_table_get_keys(busy->entries), (GCompareFunc)strcmp);

    while (report->n_busy_tables > 0) {
        message_free(report->busy_tables[--report->n_busy_tables]);
    }
    g_clear_pointer(&report->busy_tables, g_free);
    for (const GList *label = labels; label != NULL; label = label->next) {
        const BusyEntry *entry = g_hash_table_lookup(busy->entries, label->data);
        Pb__BusyTable *table = MESSAGE_NEW(busy_table);

        table->table = g_strdup(label->data);
        table->cause = g_strdup(entry->cause);
        table->is_due = entry->is_due;
        MESSAGE_APPEND(report, busy_tables, table);
    }
    runner_publish(busy->runner);
}

BusyTables *busy_tables_new(Runner *runner)
{
    BusyTables *busy = g_new0(BusyTables, 1);

    g_mutex_init(&busy->lock);
    busy->runner = runner;
    busy->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    return busy;
}

void busy_tables_free(BusyTables *busy)
{
    g_hash_table_remove_all(busy->entries);
    publish(busy);
    g_hash_table_unref(busy->entries);
    g_mutex_clear(&busy->lock);
    g_free(busy);
}

void busy_tables_add(BusyTables *busy, const char *label, const char *cause)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&busy->lock);
    const BusyEntry *before = g_hash_table_lookup(busy->entries, label);
    const unsigned failures = before != NULL ? before->failures : 0;
    const BusyEntry entry = {g_strdup(cause), failures + 1,
                             clock_ms() + clock_backoff(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), false};

    g_hash_table_insert(busy->entries, g_strdup(label), g_memdup2(&entry, sizeof entry));
    publish(busy);
}

void busy_tables_remove(BusyTables *busy, const char *label)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&busy->lock);

    if (g_hash_table_remove(busy->entries, label)) {
        publish(busy);
    }
}

bool busy_tables_has(BusyTables *busy, const char *label)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&busy->lock);

    return g_hash_table_contains(busy->entries, label);
}

void busy_tables_postpone(BusyTables *busy, const char *label, int64_t delay_ms)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&busy->lock);
    BusyEntry *entry = g_hash_table_lookup(busy->entries, label);

    if (entry != NULL) {
        entry->due_ms = MAX(entry->due_ms, clock_ms() + delay_ms);
    }
}

void busy_tables_review(BusyTables *busy)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&busy->lock);
    const int64_t now_ms = clock_ms();
    bool has_changed = false;
    GHashTableIter each;
    BusyEntry *entry = NULL;

    g_hash_table_iter_init(&each, busy->entries);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        if (!entry->is_due && now_ms >= entry->due_ms) {
            entry->is_due = has_changed = true;
            entry->due_ms = now_ms;
        } else if (now_ms >= entry->due_ms + FORGET_MS) {
            g_hash_table_iter_remove(&each);
            has_changed = true;
        }
    }
    if (has_changed) {
        publish(busy);
    }
}

static gboolean is_waiting(void *label G_GNUC_UNUSED, void *entry, void *context G_GNUC_UNUSED)
{
    return !((const BusyEntry *)entry)->is_due;
}

bool busy_tables_are_waiting(BusyTables *busy)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&busy->lock);

    return g_hash_table_find(busy->entries, is_waiting, NULL) != NULL;
}
