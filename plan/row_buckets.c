#include "plan/row_buckets.h"

#include "proto/message.h"

struct RowHasher {
    const Pb__RowView *view;
    uint64_t seed;
    Value *row;
    GString *written;
};

RowHasher *row_hasher_new(const Pb__RowView *view, uint64_t snapshot)
{
    return g_memdup2(&(RowHasher){view, snapshot, g_new0(Value, view->columns + 1), g_string_new(NULL)},
                     sizeof(RowHasher));
}

void row_hasher_free(RowHasher *hasher)
{
    g_string_free(hasher->written, TRUE);
    g_free(hasher->row);
    g_free(hasher);
}

static void trim_fraction(Value *value)
{
    if (value->length == 0 || memchr(value->text, '.', value->length) == NULL) {
        return;
    }
    while (value->text[value->length - 1] == '0') {
        value->length--;
    }
    value->length -= value->text[value->length - 1] == '.';
}

static Cursor apply_view(RowHasher *hasher)
{
    const Pb__RowView *view = hasher->view;

    for (size_t i = 0; i < view->n_skipped; i++) {
        hasher->row[view->skipped[i]] = (Value){.kind = VALUE_NULL};
    }
    for (size_t i = 0; i < view->n_trimmed; i++) {
        trim_fraction(&hasher->row[view->trimmed[i]]);
    }
    bytes_reset(&hasher->written);
    row_write(hasher->written, hasher->row, view->columns);
    return cursor_over(hasher->written->str, hasher->written->len);
}

/* With a key, both versions of a changed row are in one bucket, so that half as many buckets differ. */
static RowHash hash_row(const RowHasher *hasher, Cursor body)
{
    const XXH128_hash_t whole = digest_hash(hasher->seed, body.at, cursor_left(&body));
    uint64_t place = hasher->view->n_key > 0 ? hasher->seed : whole.high64;

    for (size_t i = 0; i < hasher->view->n_key; i++) {
        const Value *value = &hasher->row[hasher->view->key[i]];
        place = XXH3_64bits_withSeed(value->text, value->length, place);
    }
    return (RowHash){whole, (uint32_t)place};
}

RowHash row_hasher_hash(RowHasher *hasher, const Value *row)
{
    memcpy(hasher->row, row, hasher->view->columns * sizeof(Value));
    return hash_row(hasher, apply_view(hasher));
}

RowHash row_hasher_hash_record(RowHasher *hasher, Cursor body)
{
    Cursor rest = body;

    row_read(&rest, hasher->row, hasher->view->columns);
    if (rest.failed) {
        memset(hasher->row, 0, hasher->view->columns * sizeof(Value));
    }
    return hash_row(hasher, row_view_is_exact(hasher->view) ? body : apply_view(hasher));
}

static uint32_t bucket_number(uint32_t place, uint32_t depth)
{
    return (uint32_t)((uint64_t)place >> (MAX_BUCKET_DEPTH - depth));
}

Buckets buckets_first(uint32_t depth)
{
    static const uint32_t first = 0;

    return (Buckets){depth, &first, 1};
}

int64_t buckets_find(const Buckets *buckets, uint32_t place)
{
    const uint32_t number = bucket_number(place, buckets->depth);
    size_t first = 0;

    for (size_t count = buckets->count; count > 1; count -= count / 2) {
        first += buckets->numbers[first + count / 2] <= number ? count / 2 : 0;
    }
    return buckets->count > 0 && buckets->numbers[first] == number ? (int64_t)first : -1;
}

static uint32_t last_bits(uint64_t number, uint32_t count)
{
    return (uint32_t)(number & ((UINT64_C(1) << count) - 1));
}

bool buckets_add(const Buckets *buckets, uint32_t split_bits, BucketEntry entry, uint32_t *sums)
{
    const int64_t index = buckets_find(buckets, entry.place);

    if (index >= 0) {
        sums[index << split_bits | last_bits(bucket_number(entry.place, buckets->depth + split_bits), split_bits)] +=
            entry.summand;
    }
    return index >= 0;
}

uint32_t buckets_split_number(const Buckets *buckets, uint32_t split_bits, size_t index)
{
    return buckets->numbers[index >> split_bits] << split_bits | last_bits(index, split_bits);
}

void row_query_set_buckets(Pb__RowQuery *query, const Buckets *buckets)
{
    query->depth = buckets->depth;
    query->n_gaps = buckets->count;
    query->gaps = g_new(uint32_t, buckets->count);
    for (size_t i = 0; i < buckets->count; i++) {
        query->gaps[i] = buckets->numbers[i] - (i > 0 ? buckets->numbers[i - 1] + 1 : 0);
    }
}

static bool are_columns(const Pb__RowView *view, const uint32_t *indexes, size_t count)
{
    bool are = count <= view->columns;

    for (size_t i = 0; are && i < count; i++) {
        are = indexes[i] < view->columns;
    }
    return are;
}

static bool is_within_limits(const Pb__RowQuery *query)
{
    const Pb__RowView *view = query->view;

    return view != NULL && view->columns <= MAX_COLUMNS && are_columns(view, view->key, view->n_key) &&
           are_columns(view, view->skipped, view->n_skipped) && are_columns(view, view->trimmed, view->n_trimmed) &&
           (uint64_t)query->depth + query->split_bits <= MAX_BUCKET_DEPTH && query->n_gaps > 0 &&
           query->n_gaps <= (uint64_t)MAX_QUERY_SUMS >> query->split_bits;
}

uint32_t *row_query_read_buckets(const Pb__RowQuery *query, GError **error)
{
    const bool is_valid = is_within_limits(query);
    g_autofree uint32_t *numbers = is_valid ? g_new(uint32_t, query->n_gaps) : NULL;
    uint64_t next = 0;

    for (size_t i = 0; is_valid && i < query->n_gaps; i++) {
        next += query->gaps[i];
        numbers[i] = (uint32_t)next++;
    }
    if (!is_valid || next > UINT64_C(1) << query->depth) {
        error_set(error, ERROR_CORRUPT, "a query for rows is malformed");
        return NULL;
    }
    return g_steal_pointer(&numbers);
}

uint64_t row_query_name(const Pb__RowQuery *query)
{
    g_autoptr(GBytes) packed = message_pack(query);

    return (XXH3_64bits(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed)) | 2) & ~UINT64_C(1);
}
