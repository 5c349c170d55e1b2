#include "routing/tally.h"

#include "proto/message.h"

struct Tally {
    GMutex lock;         /* guards these, and the place and size of each sheet's `sent` against readers */
    GHashTable *sheets;  /* by label */
    GHashTable *numbers; /* by a spoke's name, each plus one */
    Sheet total;
};

static void sheet_free(void *data)
{
    Sheet *sheet = data;

    g_free(sheet->sent);
    g_free(sheet->label);
    g_free(sheet);
}

Tally *tally_new(void)
{
    Tally *tally = g_new0(Tally, 1);

    g_mutex_init(&tally->lock);
    tally->sheets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sheet_free);
    tally->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tally->total.tally = tally;
    return tally;
}

void tally_free(Tally *tally)
{
    g_free(tally->total.sent);
    g_hash_table_unref(tally->numbers);
    g_hash_table_unref(tally->sheets);
    g_mutex_clear(&tally->lock);
    g_free(tally);
}

Sheet *tally_sheet(Tally *tally, const char *label)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);
    Sheet *sheet = g_hash_table_lookup(tally->sheets, label);

    if (sheet == NULL) {
        sheet = g_new0(Sheet, 1);
        sheet->tally = tally;
        sheet->label = g_strdup(label);
        g_hash_table_insert(tally->sheets, sheet->label, sheet);
    }
    return sheet;
}

Sheet *tally_total(Tally *tally)
{
    return &tally->total;
}

uint32_t tally_number(Tally *tally, const char *spoke)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);

    if (!g_hash_table_contains(tally->numbers, spoke)) {
        g_hash_table_insert(tally->numbers, g_strdup(spoke), GUINT_TO_POINTER(g_hash_table_size(tally->numbers) + 1));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(tally->numbers, spoke)) - 1;
}

void sheet_widen(Sheet *sheet)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&sheet->tally->lock);
    const size_t spoke_count = g_hash_table_size(sheet->tally->numbers);

    sheet->sent = g_renew(Counter, sheet->sent, spoke_count * TALLY_KINDS);
    for (size_t i = sheet->spoke_count * TALLY_KINDS; i < spoke_count * TALLY_KINDS; i++) {
        atomic_init(&sheet->sent[i], 0);
    }
    sheet->spoke_count = spoke_count;
}

/* NULL if all are 0. */
static Pb__Counts *describe(const Sheet *sheet, uint32_t number)
{
    const Counter *sent = number < sheet->spoke_count ? &sheet->sent[(size_t)number * TALLY_KINDS] : NULL;
    bool has_any = false;

    for (size_t kind = 0; sent != NULL && kind < TALLY_KINDS; kind++) {
        has_any = has_any || sent[kind] > 0;
    }
    if (!has_any) {
        return NULL;
    }
    Pb__Counts *counts = MESSAGE_NEW(counts);
    message_take_text(&counts->table, g_strdup(sheet->label));
    counts->inserts = sent[TALLY_INSERT];
    counts->updates = sent[TALLY_UPDATE];
    counts->deletes = sent[TALLY_DELETE];
    counts->moves_in = sent[TALLY_MOVE_IN];
    counts->moves_out = sent[TALLY_MOVE_OUT];
    return counts;
}

Pb__Counts *tally_describe_total(Tally *tally, const char *spoke)
{
    const uint32_t number = tally_number(tally, spoke);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tally->lock);
    Pb__Counts *counts = describe(&tally->total, number);

    return counts != NULL ? counts : MESSAGE_NEW(counts);
}

void tally_describe_tables(Tally *tally, const char *spoke, Pb__FeedStatus *feed)
{
    const uint32_t number = tally_number(tally, spoke);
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

Pb__UnroutedRows *tally_describe_unrouted(Tally *tally, const char *label)
{
    const Sheet *sheet = tally_sheet(tally, label);

    if (sheet->unrouted_changes == 0 && sheet->unrouted_rows == 0) {
        return NULL;
    }
    Pb__UnroutedRows *description = MESSAGE_NEW(unrouted_rows);
    description->table = g_strdup(label);
    description->changes = sheet->unrouted_changes;
    description->rows = sheet->unrouted_rows;
    return description;
}
