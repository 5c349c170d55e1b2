/* One of the source's tables as a target has it, as far as the code above a driver needs to know. A driver makes this
 * the first member of its own description. */
#pragma once

#include "target/logical_type.h"

#include <glib.h>
#include <stdbool.h>

/* What the driver's scan() gives for one of the source's columns. */
typedef enum {
    SCAN_EXACT,
    SCAN_TRIMMED, /* a decimal without the zeros at the end of its fraction, which the target does not keep */
    SCAN_SKIPPED, /* NULL: the column is not compared */
} ScanForm;

typedef struct {
    const Pb__Table *table; /* borrowed */
    guint hash;             /* of its label */
    LogicalType *types;     /* of each of the source's columns */
    /* The indexes of the columns that identify a row: those of the key, in the order of the target's index. If the
     * source does not enforce the key, all other columns come next. */
    GArray *identity;
    guint key_count;           /* how many of the target's columns are the key */
    bool has_key_index;        /* a row is found by its key without a scan */
    bool keeps_order;          /* it has triggers that must see each change, in the source's order */
    bool checks_rows;          /* its rows must pass the driver's check_row() */
    bool rows_may_need_load;   /* check_row() may fail with ERROR_PROBLEM */
    bool may_have_lost_values; /* it does not fit, in a way that may have destroyed values that were loaded */

    /* The caller may set this after describe(). An update or delete then finds its row only if the row also has each
     * old value that the change carries. */
    bool compares_old_values;
    /* And this, if two of the source's rows may have the same key in the middle of a statement. An update that gives a
     * row another key is then written before any change that gives that key up. */
    bool may_share_keys;
    /* For each column of the map: a GArray with the indexes of the source's columns that it reads. An update must carry
     * all of those, or else none outside the key. In that case it leaves the column alone. */
    GPtrArray *map_inputs;

    ScanForm *scans;            /* for each of the source's columns */
    GPtrArray *uncompared;      /* the names of the columns that verify skips, such as one that a map sets to now() */
    bool has_uncompared_inputs; /* one of those also reads a column of the source's */

    GDestroyNotify free; /* the driver's function that frees its whole description */
} TargetTable;

/* For a driver. Sets `table`, `hash`, `types`, `scans`, `identity` and `key_count` as the source has them. */
void target_table_init(TargetTable *target_table, const Pb__Table *table, GDestroyNotify free_description);
void target_table_clear(TargetTable *target_table);

/* NULL is allowed. */
void target_table_free(TargetTable *target_table);

static inline uint32_t index_at(const GArray *indexes, guint i)
{
    return g_array_index(indexes, uint32_t, i);
}

static inline bool indexes_contain(const GArray *indexes, uint32_t index)
{
    for (guint i = 0; i < indexes->len; i++) {
        if (index_at(indexes, i) == index) {
            return true;
        }
    }
    return false;
}
