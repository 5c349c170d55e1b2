/* Counts one source's changes, by table and spoke. One thread at a time adds, without a lock. Any thread may read. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <stdatomic.h>

typedef struct ChangeCounts ChangeCounts;
typedef atomic_uint_least64_t Counter;

typedef enum {
    COUNT_INSERT,
    COUNT_UPDATE,
    COUNT_DELETE,
    COUNT_MOVE_IN,
    COUNT_MOVE_OUT,
    COUNT_KINDS,
} CountKind;

/* The counts of one table, or the total of all tables. It lives as long as its ChangeCounts. */
typedef struct {
    ChangeCounts *all;
    char *label;
    Counter changes;          /* received from the source; only in the total */
    Counter unrouted_changes; /* inserts and updates that match no spoke */
    Counter unrouted_rows;    /* in the last snapshot that read the whole table */
    Counter *sent;            /* COUNT_KINDS for each spoke's number; made with the first change */
    size_t spoke_count;
} TableCounts;

ChangeCounts *change_counts_new(void);
void change_counts_free(ChangeCounts *all);

TableCounts *change_counts_table(ChangeCounts *all, const char *label);
TableCounts *change_counts_total(ChangeCounts *all);
/* The spoke's index in the counts. It stays the same under every plan. */
uint32_t change_counts_number(ChangeCounts *all, const char *spoke);

/* There is only one writer, so an atomic addition, which costs far more, is not needed. */
static inline void counter_add(Counter *counter)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1, memory_order_relaxed);
}

/* Makes room for every spoke that has a number. */
void table_counts_widen(TableCounts *table);

static inline void table_counts_add(TableCounts *table, uint32_t number, CountKind kind)
{
    if (number >= table->spoke_count) {
        table_counts_widen(table);
    }
    counter_add(&table->sent[(size_t)number * COUNT_KINDS + kind]);
}

Pb__Counts *change_counts_describe_total(ChangeCounts *all, const char *spoke);
/* Adds to the agent's `tables` the counts of each table of which the spoke was sent anything. */
void change_counts_describe_tables(ChangeCounts *all, const char *spoke, Pb__AgentStatus *agent);
/* NULL if the table has had no unrouted rows. */
Pb__UnroutedRows *change_counts_describe_unrouted(ChangeCounts *all, const char *label);
