#include "spoke/bucket_search.h"

#include "base/log.h"
#include "proto/message.h"

enum {
    /* A split into four costs about 18 bytes, and saves three quarters of the bucket's equal rows. */
    FINAL_BUCKET_BYTES = 24,
    MIN_SPLIT_BITS = 2,
    /* While few buckets differ, larger splits save round trips. */
    MIN_ANSWER_BITS = 6,
    /* Rows that are picked from all over a table compress to no less. */
    MIN_ROW_BYTES = 4,
    /* What the search and the fetch cost for each narrow row that differs. */
    FOUND_ROW_BYTES = 50,
    SMALL_TABLE_BYTES = 2048,
    /* Fewer rows are compared quickly, however many of them differ. */
    SMALL_TABLE_ROWS = 1000,
    SAMPLE_BITS = 9,
    QUERY_BUCKETS = MAX_QUERY_SUMS >> MIN_SPLIT_BITS,
    /* Limits the memory. The search stops at a depth that has no more. */
    MAX_BUCKETS = 1 << 21,
};

Buckets bucket_search_buckets(const BucketSearch *search)
{
    return (Buckets){search->depth, (const uint32_t *)(void *)search->numbers->data, search->numbers->len};
}

Buckets bucket_search_take_part(Buckets *rest)
{
    const Buckets part = {rest->depth, rest->numbers, MIN(rest->count, QUERY_BUCKETS)};

    rest->numbers += part.count;
    rest->count -= part.count;
    return part;
}

/* Both sides' sums for some buckets that are split. */
typedef struct {
    Buckets buckets;
    uint32_t bits;
    Pb__BucketSums *wanted;
    uint32_t *held;
} BucketSplit;

static void bucket_split_clear(BucketSplit *split)
{
    message_free(split->wanted);
    g_free(split->held);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BucketSplit, bucket_split_clear)

static bool add_entries(void *context, Cursor piece, GError **error G_GNUC_UNUSED)
{
    BucketSplit *split = context;
    BucketEntry entry;

    while (cursor_left(&piece) >= sizeof entry) {
        memcpy(&entry, cursor_take(&piece, sizeof entry).at, sizeof entry);
        buckets_add(&split->buckets, split->bits, entry, split->held);
    }
    return true;
}

static bool sum_both_sides(const BucketSearch *search, BucketSplit *split, GError **error)
{
    split->held = g_new0(uint32_t, split->buckets.count << split->bits);
    split->wanted = row_queries_sum(search->table, search->view, &split->buckets, split->bits, error);
    return split->wanted != NULL &&
           scratch_file_read(search->entries, 0, scratch_file_size(search->entries), add_entries, split, error);
}

/* Sets `*is_split` unless too many buckets differ at the new depth. */
static bool split_buckets(BucketSearch *search, uint32_t bits, bool *is_split, GError **error)
{
    g_autoptr(GArray) different = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (Buckets rest = bucket_search_buckets(search); rest.count > 0 && different->len <= MAX_BUCKETS;) {
        g_auto(BucketSplit) split = {bucket_search_take_part(&rest), .bits = bits};

        if (!sum_both_sides(search, &split, error)) {
            return false;
        }
        if (search->depth == 0) {
            search->wanted = *split.wanted->digest;
        }
        for (size_t i = 0; i < split.wanted->n_sums; i++) {
            const uint32_t number = buckets_split_number(&split.buckets, bits, i);
            g_array_append_vals(different, &number, split.wanted->sums[i] != split.held[i]);
        }
    }
    *is_split = different->len <= MAX_BUCKETS;
    if (*is_split) {
        g_array_unref(search->numbers);
        search->numbers = g_steal_pointer(&different);
        search->depth += bits;
    }
    return true;
}

/* Estimates the share of the source's rows that the target lacks, from 128 to 256 of them. Most of the sample's buckets
 * hold at most one row. */
static bool sample_rows(const BucketSearch *search, double *share, GError **error)
{
    const uint32_t depth = MIN(g_bit_storage(search->wanted.rows) + 1, MAX_BUCKET_DEPTH);
    g_auto(BucketSplit) split = {buckets_first(depth - SAMPLE_BITS), .bits = SAMPLE_BITS};
    unsigned filled = 0;
    unsigned different = 0;

    if (!sum_both_sides(search, &split, error)) {
        return false;
    }
    for (size_t i = 0; i < split.wanted->n_sums; i++) {
        filled += split.wanted->sums[i] != 0;
        different += split.wanted->sums[i] != 0 && split.wanted->sums[i] != split.held[i];
    }
    *share = (double)different / MAX(filled, 1);
    return true;
}

static bool is_most(double share)
{
    return share > 2.0 / 3;
}

/* After the first split: whether it pays to go on. */
static bool judge_first_split(BucketSearch *search, uint64_t table_bytes, GError **error)
{
    const bool is_everywhere = search->numbers->len > 1U << (search->depth - 1);
    double share = 0;

    if (is_everywhere && search->wanted.rows >= SMALL_TABLE_ROWS && !sample_rows(search, &share, error)) {
        return false;
    }
    /* The sample cannot tell small shares apart. */
    const bool saves_nothing =
        share > 0.04 && share * (double)search->wanted.rows * FOUND_ROW_BYTES > (double)table_bytes;
    search->found = digest_equal(&search->wanted, &search->held) ? DIFFERENT_NONE
                    : is_most(share)                             ? DIFFERENT_MOST
                    : saves_nothing                              ? DIFFERENT_MANY
                                                                 : DIFFERENT_FEW;
    return true;
}

static uint64_t picked_bytes(const Pb__KeptRows *kept)
{
    return MAX(kept->bytes, kept->digest->rows * MIN_ROW_BYTES);
}

static bool search_buckets(BucketSearch *search, const Pb__KeptRows *kept, GError **error)
{
    const uint32_t final_depth = MIN(g_bit_storage(picked_bytes(kept) / FINAL_BUCKET_BYTES), MAX_BUCKET_DEPTH);
    bool is_split = false;

    search->numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(search->numbers, 1);
    bool ok = split_buckets(search, MIN_ANSWER_BITS, &is_split, error) && judge_first_split(search, kept->bytes, error);
    while (ok && is_split && search->found == DIFFERENT_FEW && search->depth < final_depth) {
        const int bits = MAX(MIN_ANSWER_BITS + 1 - (int)g_bit_storage(search->numbers->len), MIN_SPLIT_BITS);

        ok = split_buckets(search, MIN((uint32_t)bits, final_depth - search->depth), &is_split, error);
    }
    return ok;
}

static bool has_entries(const BucketSearch *search)
{
    g_autoptr(GError) failure = NULL;

    if (!scratch_file_flush(search->entries, &failure)) {
        log_error(search->table->context->states->target->who, "fetches all rows of a table to compare them", failure);
    }
    return failure == NULL;
}

bool bucket_search_run(BucketSearch *search, const Pb__KeptRows *kept, GError **error)
{
    const uint64_t fewer = MIN(search->held.rows, kept->digest->rows);
    const uint64_t more = MAX(search->held.rows, kept->digest->rows);

    if (more == 0 || (row_view_is_exact(search->view) && digest_equal(&search->held, kept->digest))) {
        search->found = DIFFERENT_NONE;
    } else if (search->held.rows == 0 || (more >= SMALL_TABLE_ROWS && is_most((double)(more - fewer) / (double)more))) {
        search->found = DIFFERENT_MOST;
    } else if (picked_bytes(kept) < SMALL_TABLE_BYTES || !has_entries(search)) {
        search->found = DIFFERENT_MANY;
    } else {
        return search_buckets(search, kept, error);
    }
    return true;
}
