#include "spoke/table_diff.h"

#include "proto/message.h"
#include "target/table_errors.h"

struct TableDiff {
    RowSelection selection;
    Target *target;
    const TargetTable *target_table;
    GPtrArray *described; /* owns that, if the table has appended columns */
    Pb__RowView *view;
    RowHasher *hasher;
    BucketSearch search;
    bool is_scanned;
    uint64_t rows; /* the source's */

    /* During a comparison of some buckets. */
    Buckets buckets;
    RowSink *sink;
    Pb__Digest fetched;
    Pb__Digest left_alone; /* the target's rows in the other buckets, at the last reading */
    bool has_missed_rows;
};

static const TargetTable *describe(TableDiff *diff, const KeptTable *table, GError **error)
{
    TableStates *states = table->context->states;
    const GPtrArray tables = {(void **)&table->row_format, 1};

    if (table_states_table(states, table->index)->n_appended == 0) {
        return table_states_describe_live(states, table->index, error);
    }
    const bool ok = diff->target->driver->describe(diff->target, &tables, DESCRIBE_EXISTING, diff->described, error) &&
                    (diff->described->len > 0 || table_error_gone(error, table->row_format->label));
    return ok ? diff->described->pdata[0] : NULL;
}

static void fill_view(Pb__RowView *view, const TargetTable *target_table)
{
    const Pb__Table *table = target_table->table;
    bool has_key = table_has_firm_key(table);

    view->columns = (uint32_t)table->n_columns;
    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (target_table->scans[i] == SCAN_SKIPPED) {
            MESSAGE_APPEND(view, skipped, i);
            has_key = has_key && !table_has_in_key(table, i);
        } else if (target_table->scans[i] == SCAN_TRIMMED) {
            MESSAGE_APPEND(view, trimmed, i);
        }
    }
    for (size_t i = 0; has_key && i < table->n_key; i++) {
        MESSAGE_APPEND(view, key, table->key[i]);
    }
}

static void restart_selection(RowSelection *selection)
{
    pb__digest__init(&((TableDiff *)selection)->left_alone);
}

static bool select_row(RowSelection *selection, const Value *row)
{
    TableDiff *diff = (TableDiff *)selection;
    const RowHash hash = row_hasher_hash(diff->hasher, row);
    const bool is_taken = buckets_find(&diff->buckets, hash.place) >= 0;

    if (!is_taken) {
        digest_add(&diff->left_alone, hash.whole);
    }
    return is_taken;
}

TableDiff *table_diff_new(const KeptTable *table, GError **error)
{
    const TableStates *states = table->context->states;
    const char *directory = table->context->store->directory;
    TableDiff *diff = g_new0(TableDiff, 1);

    diff->selection = (RowSelection){restart_selection, select_row, directory};
    diff->target = states->target;
    diff->described = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);
    diff->view = MESSAGE_NEW(row_view);
    diff->search = (BucketSearch){table, diff->view, scratch_file_new(directory), .held = PB__DIGEST__INIT};
    diff->target_table = describe(diff, table, error);
    if (diff->target_table == NULL) {
        table_diff_free(diff);
        return NULL;
    }
    fill_view(diff->view, diff->target_table);
    diff->hasher = row_hasher_new(diff->view, states->cut->snapshot);
    return diff;
}

void table_diff_free(TableDiff *diff)
{
    if (diff != NULL) {
        g_clear_pointer(&diff->hasher, row_hasher_free);
        g_clear_pointer(&diff->search.numbers, g_array_unref);
        scratch_file_free(diff->search.entries);
        message_free(diff->view);
        g_ptr_array_unref(diff->described);
        g_free(diff);
    }
}

const TargetTable *table_diff_target_table(const TableDiff *diff)
{
    return diff->target_table;
}

static bool add_held_row(void *context, const Value *row, GError **error G_GNUC_UNUSED)
{
    TableDiff *diff = context;
    const RowHash hash = row_hasher_hash(diff->hasher, row);
    const BucketEntry entry = bucket_entry(hash);

    digest_add(&diff->search.held, hash.whole);
    scratch_file_append(diff->search.entries, &entry, sizeof entry);
    return true;
}

/* Only the target can evaluate a map, and it needs the source's rows for that. */
bool table_diff_scan(TableDiff *diff, GError **error)
{
    if (diff->target_table->table->n_map > 0) {
        return true;
    }
    diff->is_scanned = diff->target->driver->scan(diff->target, diff->target_table, add_held_row, diff, error);
    return diff->is_scanned;
}

bool table_diff_search(TableDiff *diff, const Pb__KeptRows *kept, DifferentRows *found, GError **error)
{
    diff->rows = kept->digest->rows;
    diff->search.found = DIFFERENT_MANY;
    const bool ok = !diff->is_scanned || bucket_search_run(&diff->search, kept, error);

    *found = diff->search.found;
    return ok;
}

static bool add_fetched_row(void *context, const Value *row, GError **error)
{
    TableDiff *diff = context;

    digest_add(&diff->fetched, row_hasher_hash(diff->hasher, row).whole);
    return diff->sink->add(diff->sink, row, error);
}

static bool fetch_buckets(TableDiff *diff, GError **error)
{
    bool ok = true;

    diff->buckets = bucket_search_buckets(&diff->search);
    for (Buckets rest = diff->buckets; ok && rest.count > 0;) {
        const Buckets part = bucket_search_take_part(&rest);
        ok = row_queries_fetch(diff->search.table, diff->view, &part, add_fetched_row, diff, error);
    }
    return ok;
}

/* The sums of the buckets are short, and may be equal by chance. So they only choose the rows. The proof is the digest
 * of the whole table: the driver has compared the rows that were fetched, and the rest must add up to it. */
static bool finish_buckets(TableDiff *diff, GError **error)
{
    g_autoptr(GError) failure = NULL;
    const bool is_finished = diff->sink->finish(diff->sink, &failure);
    Pb__Digest whole = diff->left_alone;

    whole.rows += diff->fetched.rows;
    whole.low += diff->fetched.low;
    whole.high += diff->fetched.high;
    diff->has_missed_rows =
        (is_finished || error_is(failure, ERROR_CONFLICT)) && !digest_equal(&whole, &diff->search.wanted);
    if (diff->has_missed_rows) {
        diff->search.found = DIFFERENT_MANY;
        return error_set(error, ERROR_CONFLICT, "more of its rows differ than their hashes have shown");
    }
    return is_finished || error_pass(error, &failure);
}

static bool compare_rows(TableDiff *diff, CompareRequest request, GError **error)
{
    const bool are_few = diff->search.found == DIFFERENT_FEW;

    request.selection = are_few ? &diff->selection : NULL;
    RowSink *sink = diff->sink = diff->target->driver->compare(diff->target, diff->target_table, &request, error);
    if (sink == NULL) {
        return false;
    }
    bool ok = are_few ? fetch_buckets(diff, error) : row_queries_fetch_all(diff->search.table, sink, error);
    if (ok) {
        ok = are_few ? finish_buckets(diff, error) : sink->finish(sink, error);
    } else {
        sink->abort(sink);
    }
    g_clear_pointer(&diff->sink, row_sink_free);
    return ok;
}

bool table_diff_compare(TableDiff *diff, CompareRequest request, GError **error)
{
    diff->has_missed_rows = false;
    const bool ok = diff->search.found == DIFFERENT_NONE || compare_rows(diff, request, error);

    request.result->rows = diff->rows;
    return ok;
}

bool table_diff_has_missed_rows(const TableDiff *diff)
{
    return diff->has_missed_rows;
}

uint64_t comparison_different_rows(const Pb__TableComparison *result)
{
    return (result->missing != NULL ? result->missing->rows : 0) + (result->extra != NULL ? result->extra->rows : 0) +
           (result->changed != NULL ? result->changed->rows : 0);
}
