#include "routing/output/change_counts.h"

#include "proto/message.h"

struct ChangeCounts {
    GMutex lock;         /* guards the two tables, and the resizing of each `sent` */
    GHashTable *tables;  /* by label */
    GHashTable *numbers; /* from a spoke's name to its number plus one */
    TableCounts total;
};

static void table_counts_free(void *data)
{
    TableCounts *table = data;

    g_free(table->sent);
    g_free(table->label);
    g_free(table);
}

ChangeCounts *change_counts_new(void)
{
    ChangeCounts *all = g_new0(ChangeCounts, 1);

    g_mutex_init(&all->lock);
    all->tables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, table_counts_free);
    all->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    all->total.all = all;
    return all;
}

void change_counts_free(ChangeCounts *all)
{
    g_free(all->total.sent);
    g_hash_table_unref(all->numbers);
    g_hash_table_unref(all->tables);
    g_mutex_clear(&all->lock);
    g_free(all);
}

TableCounts *change_counts_table(ChangeCounts *all, const char *label)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&all->lock);
    TableCounts *table = g_hash_table_lookup(all->tables, label);

    if (table == NULL) {
        table = g_new0(TableCounts, 1);
        table->all = all;
        table->label = g_strdup(label);
        g_hash_table_insert(all->tables, table->label, table);
    }
    return table;
}

TableCounts *change_counts_total(ChangeCounts *all)
{
    return &all->total;
}

uint32_t change_counts_number(ChangeCounts *all, const char *spoke)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&all->lock);

    if (!g_hash_table_contains(all->numbers, spoke)) {
        g_hash_table_insert(all->numbers, g_strdup(spoke), GUINT_TO_POINTER(g_hash_table_size(all->numbers) + 1));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(all->numbers, spoke)) - 1;
}

void table_counts_widen(TableCounts *table)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&table->all->lock);
    const size_t spoke_count = g_hash_table_size(table->all->numbers);

    table->sent = g_renew(Counter, table->sent, spoke_count * COUNT_KINDS);
    for (size_t i = table->spoke_count * COUNT_KINDS; i < spoke_count * COUNT_KINDS; i++) {
        atomic_init(&table->sent[i], 0);
    }
    table->spoke_count = spoke_count;
}

/* NULL if all are 0. */
static Pb__Counts *describe(const TableCounts *table, uint32_t number)
{
    const Counter *sent = number < table->spoke_count ? &table->sent[(size_t)number * COUNT_KINDS] : NULL;
    bool has_any = false;

    for (size_t kind = 0; sent != NULL && kind < COUNT_KINDS; kind++) {
        has_any = has_any || sent[kind] > 0;
    }
    if (!has_any) {
        return NULL;
    }
    Pb__Counts *counts = MESSAGE_NEW(counts);
    message_take_text(&counts->table, g_strdup(table->label));
    counts->inserts = sent[COUNT_INSERT];
    counts->updates = sent[COUNT_UPDATE];
    counts->deletes = sent[COUNT_DELETE];
    counts->moves_in = sent[COUNT_MOVE_IN];
    counts->moves_out = sent[COUNT_MOVE_OUT];
    return counts;
}

Pb__Counts *change_counts_describe_total(ChangeCounts *all, const char *spoke)
{
    const uint32_t number = change_counts_number(all, spoke);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&all->lock);
    Pb__Counts *counts = describe(&all->total, number);

    return counts != NULL ? counts : MESSAGE_NEW(counts);
}

void change_counts_describe_tables(ChangeCounts *all, const char *spoke, Pb__AgentStatus *agent)
{
    const uint32_t number = change_counts_number(all, spoke);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&all->lock);
    GHashTableIter tables;

    g_hash_table_iter_init(&tables, all->tables);
    for (void *table = NULL; g_hash_table_iter_next(&tables, NULL, &table);) {
        Pb__Counts *counts = describe(table, number);
        if (counts != NULL) {
            MESSAGE_APPEND(agent, tables, counts);
        }
    }
}

Pb__UnroutedRows *change_counts_describe_unrouted(ChangeCounts *all, const char *label)
{
    const TableCounts *table = change_counts_table(all, label);

    if (table->unrouted_changes == 0 && table->unrouted_rows == 0) {
        return NULL;
    }
    Pb__UnroutedRows *description = MESSAGE_NEW(unrouted_rows);
    description->table = g_strdup(label);
    description->changes = table->unrouted_changes;
    description->rows = table->unrouted_rows;
    return description;
}
