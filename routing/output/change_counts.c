#include "routing/output/change_counts.h"

#include "proto/message.h"

struct ChangeCounts {
    GMutex lock;         /* guards these, and the place and size of each sheet's `sent` against readers */
    GHashTable *sheets;  /* by label */
    GHashTable *numbers; /* by a spoke's name, each plus one */
    TableCounts total;
};

static void table_counts_free(void *data)
{
    TableCounts *sheet = data;

    g_free(sheet->sent);
    g_free(sheet->label);
    g_free(sheet);
}

ChangeCounts *change_counts_new(void)
{
    ChangeCounts *tally = g_new0(ChangeCounts, 1);

    g_mutex_init(&tally->lock);
    tally->sheets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, table_counts_free);
    tally->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tally->total.tally = tally;
    return tally;
}

void change_counts_free(ChangeCounts *tally)
{
    g_free(tally->total.sent);
    g_hash_table_unref(tally->numbers);
    g_hash_table_unref(tally->sheets);
    g_mutex_clear(&tally->lock);
    g_free(tally);
}

TableCounts *change_counts_table(ChangeCounts *tally, const char *label)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);
    TableCounts *sheet = g_hash_table_lookup(tally->sheets, label);

    if (sheet == NULL) {
        sheet = g_new0(TableCounts, 1);
        sheet->tally = tally;
        sheet->label = g_strdup(label);
        g_hash_table_insert(tally->sheets, sheet->label, sheet);
    }
    return sheet;
}

TableCounts *change_counts_total(ChangeCounts *tally)
{
    return &tally->total;
}

uint32_t change_counts_number(ChangeCounts *tally, const char *spoke)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);

    if (!g_hash_table_contains(tally->numbers, spoke)) {
        g_hash_table_insert(tally->numbers, g_strdup(spoke), GUINT_TO_POINTER(g_hash_table_size(tally->numbers) + 1));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(tally->numbers, spoke)) - 1;
}

void table_counts_widen(TableCounts *sheet)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&sheet->tally->lock);
    const size_t spoke_count = g_hash_table_size(sheet->tally->numbers);

    sheet->sent = g_renew(Counter, sheet->sent, spoke_count * COUNT_KINDS);
    for (size_t i = sheet->spoke_count * COUNT_KINDS; i < spoke_count * COUNT_KINDS; i++) {
        atomic_init(&sheet->sent[i], 0);
    }
    sheet->spoke_count = spoke_count;
}

/* NULL if all are 0. */
static Pb__Counts *describe(const TableCounts *sheet, uint32_t number)
{
    const Counter *sent = number < sheet->spoke_count ? &sheet->sent[(size_t)number * COUNT_KINDS] : NULL;
    bool has_any = false;

    for (size_t kind = 0; sent != NULL && kind < COUNT_KINDS; kind++) {
        has_any = has_any || sent[kind] > 0;
    }
    if (!has_any) {
        return NULL;
    }
    Pb__Counts *counts = MESSAGE_NEW(counts);
    message_take_text(&counts->table, g_strdup(sheet->label));
    counts->inserts = sent[COUNT_INSERT];
    counts->updates = sent[COUNT_UPDATE];
    counts->deletes = sent[COUNT_DELETE];
    counts->moves_in = sent[COUNT_MOVE_IN];
    counts->moves_out = sent[COUNT_MOVE_OUT];
    return counts;
}

Pb__Counts *change_counts_describe_total(ChangeCounts *tally, const char *spoke)
{
    const uint32_t number = change_counts_number(tally, spoke);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);
    Pb__Counts *counts = describe(&tally->total, number);

    return counts != NULL ? counts : MESSAGE_NEW(counts);
}

void change_counts_describe_tables(ChangeCounts *tally, const char *spoke, Pb__FeedStatus *feed)
{
    const uint32_t number = change_counts_number(tally, spoke);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);
    GHashTableIter sheets;

    g_hash_table_iter_init(&sheets, tally->sheets);
    for (void *sheet = NULL; g_hash_table_iter_next(&sheets, NULL, &sheet);) {
        Pb__Counts *counts = describe(sheet, number);
        if (counts != NULL) {
            MESSAGE_APPEND(feed, tables, counts);
        }
    }
}

Pb__UnroutedRows *change_counts_describe_unrouted(ChangeCounts *tally, const char *label)
{
    const TableCounts *sheet = change_counts_table(tally, label);

    if (sheet->unrouted_changes == 0 && sheet->unrouted_rows == 0) {
        return NULL;
    }
    Pb__UnroutedRows *description = MESSAGE_NEW(unrouted_rows);
    description->table = g_strdup(label);
    description->changes = sheet->unrouted_changes;
    description->rows = sheet->unrouted_rows;
    return description;
}
