/* Counts one source's changes, by table and spoke. One thread at a time adds, without a lock; any may read. */
#pragma once

#include "proto/link.pb-c.h"

#include <stdatomic.h>

typedef struct Tally Tally;
typedef atomic_uint_least64_t Counter;

typedef enum {
    TALLY_INSERT,
    TALLY_UPDATE,
    TALLY_DELETE,
    TALLY_MOVE_IN,
    TALLY_MOVE_OUT,
    TALLY_KINDS,
} TallyKind;

/* Of one table, or of all together. It lasts as long as its tally. */
typedef struct {
    Tally *tally;
    char *label;
    Counter changes;          /* that came from the source; only in the total */
    Counter unrouted_changes; /* inserts and updates that match no spoke */
    Counter unrouted_rows;    /* in the last snapshot that read the whole table */
    Counter *sent;            /* TALLY_KINDS for each spoke's number; made with the first change */
    size_t spoke_count;
} Sheet;

Tally *tally_new(void);
void tally_free(Tally *tally);

Sheet *tally_sheet(Tally *tally, const char *label);
Sheet *tally_total(Tally *tally);
/* A number that the spoke keeps under every plan. */
uint32_t tally_number(Tally *tally, const char *spoke);

/* With one writer there is no need for an atomic addition, which would cost far more. */
static inline void counter_add(Counter *counter)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1, memory_order_relaxed);
}

/* Makes room for every spoke that has a number. */
void sheet_widen(Sheet *sheet);

static inline void sheet_add(Sheet *sheet, uint32_t number, TallyKind kind)
{
    if (number >= sheet->spoke_count) {
        sheet_widen(sheet);
    }
    counter_add(&sheet->sent[(size_t)number * TALLY_KINDS + kind]);
}

/* What the spoke was sent of all tables together. */
Pb__Counts *tally_describe_total(Tally *tally, const char *spoke);
/* Adds to the feed's `tables` each of which the spoke was sent anything. */
void tally_describe_tables(Tally *tally, const char *spoke, Pb__FeedStatus *feed);
/* NULL if the table has had no such rows. */
Pb__UnroutedRows *tally_describe_unrouted(Tally *tally, const char *label);
