#include "capture/snapshot/table_size.h"

#include "capture/snapshot/leaf_sizes.sql.h"
#include "postgres/client/quote.h"

#include <inttypes.h>

enum {
    LOCK_MS = 10,
    SAMPLED_TABLES = 32,
    SAMPLED_PAGES = 32,
    /* For the first guess. */
    PAGE_BYTES = 8000,
    ROW_HEADER_BYTES = 28,
    COLUMN_BYTES = 12,
};

/* Of leaf_sizes.sql. */
enum {
    PAGES,
    BYTES,
    ROWS_PER_PAGE
};

static void add_leaf(TableSize *size, const Pb__Leaf *leaf, const PGresult *leaves, int row)
{
    const uint64_t pages = (uint64_t)result_integer(leaves, row, PAGES);

    size->bytes += (uint64_t)result_integer(leaves, row, BYTES);
    if (!PQgetisnull(leaves, row, ROWS_PER_PAGE)) {
        size->analysed_rows += (double)pages * g_ascii_strtod(PQgetvalue(leaves, row, ROWS_PER_PAGE), NULL);
        return;
    }
    size->other_pages += pages;
    if (pages > size->largest_other_pages) {
        size->largest_other = leaf;
        size->largest_other_pages = pages;
    }
}

static PGresult *query_leaves(SnapshotReader *reader, const char *oids, const char *may_lock, GError **error)
{
    return snapshot_reader_start_over(reader, LOCK_MS, "", error)
               ? database_query(reader->database, LEAF_SIZES_SQL, PARAMETERS(oids, may_lock), error)
               : NULL;
}

bool table_sizes_read(SnapshotReader *reader, const GPtrArray *sizes, GError **error)
{
    g_autoptr(GString) oids = array_new();
    g_autoptr(GError) failure = NULL;

    for (guint i = 0; i < sizes->len; i++) {
        const Pb__SourceState *state = ((const TableSize *)sizes->pdata[i])->table->on_source;

        for (size_t k = 0; k < state->n_leaves; k++) {
            array_add_number(oids, state->leaves[k]->oid);
        }
    }
    g_autoptr(PGresult) leaves = query_leaves(reader, oids->str, "true", &failure);
    if (leaves == NULL && !snapshot_reader_met_lock(reader)) {
        return error_pass(error, &failure);
    }
    leaves = leaves != NULL ? leaves : query_leaves(reader, oids->str, "false", error);
    for (guint i = 0, row = 0; leaves != NULL && i < sizes->len; i++) {
        TableSize *size = sizes->pdata[i];

        size->other_rows_per_page = PAGE_BYTES / (ROW_HEADER_BYTES + COLUMN_BYTES * (double)size->table->n_columns);
        for (size_t k = 0; k < size->table->on_source->n_leaves; k++) {
            add_leaf(size, size->table->on_source->leaves[k], leaves, (int)row++);
        }
    }
    return leaves != NULL;
}

/* The pages are spread evenly. If the table cannot be read, the guess stays, and its copy reports why. */
static bool sample(SnapshotReader *reader, TableSize *size, GError **error)
{
    const uint64_t pages = MIN(size->largest_other_pages, SAMPLED_PAGES);
    g_autoptr(GString) sql = g_string_new("SELECT count(*) FROM ONLY ");
    g_autoptr(GError) failure = NULL;

    quote_table(sql, size->largest_other->schema, size->largest_other->name);
    g_string_append(sql, " WHERE ctid = ANY (ARRAY(SELECT format('(%s,%s)', page, item)::tid FROM generate_series(1, "
                         "current_setting('block_size')::int / 28) AS item, unnest(ARRAY[");
    for (uint64_t i = 0; i < pages; i++) {
        g_string_append_printf(sql, "%s%" PRIu64, i > 0 ? "," : "",
                               (2 * i + 1) * size->largest_other_pages / (2 * pages));
    }
    g_string_append(sql, "]) AS page))");
    if (!snapshot_reader_start_over(reader, LOCK_MS, "SET LOCAL enable_seqscan = off; SET LOCAL enable_tidscan = on",
                                    error)) {
        return false;
    }
    g_autoptr(PGresult) count = database_query(reader->database, sql->str, NULL, &failure);
    if (count != NULL) {
        size->other_rows_per_page = (double)result_integer(count, 0, 0) / (double)pages;
    }
    return !error_is(failure, ERROR_RETRY) || snapshot_reader_met_lock(reader) || error_pass(error, &failure);
}

static int compare_other_pages(const void *left, const void *right)
{
    const uint64_t left_pages = (*(const TableSize *const *)left)->other_pages;
    const uint64_t right_pages = (*(const TableSize *const *)right)->other_pages;

    return left_pages == right_pages ? 0 : left_pages > right_pages ? -1 : 1;
}

bool table_sizes_sample(SnapshotReader *reader, const GPtrArray *sizes, GError **error)
{
    g_autoptr(GPtrArray) largest = g_ptr_array_new();
    bool ok = true;

    g_ptr_array_extend(largest, (GPtrArray *)sizes, NULL, NULL);
    g_ptr_array_sort(largest, compare_other_pages);
    for (guint i = 0; ok && i < MIN(largest->len, SAMPLED_TABLES); i++) {
        TableSize *size = largest->pdata[i];

        /* A single page is copied as quickly as it is sampled. */
        ok = size->other_pages <= 1 || sample(reader, size, error);
    }
    return ok;
}
