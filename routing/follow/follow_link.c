#include "routing/follow/follow_link.h"

#include "plan/table_links.h"

#include <xxhash.h>

/* An entry of `counts` is a list of runs. A run is a range of spokes with the same count, stored as three varints: the
 * first spoke, the number of spokes, and the count. */
typedef struct {
    Cursor rest;
    uint32_t spoke; /* NO_SPOKE at the end */
    uint64_t end;   /* of the run */
    int64_t count;
} CountsReader;

static void counts_reader_next(CountsReader *reader, uint32_t spoke_count)
{
    uint64_t next = (uint64_t)reader->spoke + 1;

    if (next >= reader->end) {
        next = cursor_varint(&reader->rest);
        reader->end = next + cursor_varint(&reader->rest);
        reader->count = (int64_t)cursor_varint(&reader->rest);
    }
    reader->spoke = !reader->rest.failed && next < spoke_count ? (uint32_t)next : NO_SPOKE;
}

static CountsReader counts_reader_new(Cursor counts, uint32_t spoke_count)
{
    CountsReader reader = {.rest = counts};

    counts_reader_next(&reader, spoke_count);
    return reader;
}

typedef struct {
    uint32_t first;
    uint32_t length;
    int64_t count;
} SpokeRun;

static void end_run(GString *out, const SpokeRun *run)
{
    if (run->length > 0) {
        uint8_t *at = bytes_reserve(out, (size_t)3 * VARINT_MAX_BYTES);

        bytes_advance(out, put_varint(put_varint(put_varint(at, run->first), run->length), (uint64_t)run->count));
    }
}

static void write_count(GString *out, SpokeRun *run, uint32_t spoke, int64_t count)
{
    if (count == run->count && spoke == run->first + run->length) {
        run->length++;
    } else if (count > 0) {
        end_run(out, run);
        *run = (SpokeRun){spoke, 1, count};
    }
}

static uint64_t hash_part(uint64_t seed, uint32_t oid, const Pb__Column *column, IgnoredSuffix suffix)
{
    const uint32_t words[] = {GUINT32_TO_BE(oid), GUINT32_TO_BE(column->attnum), GUINT32_TO_BE(suffix)};

    return XXH64(words, sizeof words, seed);
}

static bool pair_columns(FollowLink *link, const Pb__Table *dependent, const Pb__Table *anchor,
                         const Pb__TableLink *description)
{
    for (size_t i = 0; i < description->n_own; i++) {
        const int64_t own = table_find_column(dependent, description->own[i]);
        const int64_t theirs = table_find_column(anchor, description->theirs[i]);

        if (own < 0 || theirs < 0) {
            return false;
        }
        const Pb__Column *referenced = description->is_parent ? anchor->columns[theirs] : dependent->columns[own];
        const KeyPart ours = {(uint32_t)own, column_ignored_suffix(dependent->columns[own], referenced)};
        const KeyPart others = {(uint32_t)theirs, column_ignored_suffix(anchor->columns[theirs], referenced)};
        g_array_append_val(link->dependent_key, ours);
        g_array_append_val(link->anchor_key, others);
        link->index_hash = hash_part(link->index_hash, dependent->oid, dependent->columns[own], ours.suffix);
        link->counts_hash = hash_part(link->counts_hash, anchor->oid, anchor->columns[theirs], others.suffix);
    }
    return true;
}

FollowLink *follow_link_new(const Pb__Plan *plan, uint32_t dependent, size_t index, GError **error)
{
    const Pb__Table *table = plan->tables[dependent];
    const Pb__TableLink *description = table->routing->links[index];
    const int64_t anchor = plan_find_anchor(plan, table, description);
    FollowLink *link = g_new(FollowLink, 1);

    *link = (FollowLink){.dependent = dependent,
                         .anchor = (uint32_t)anchor,
                         .is_parent = description->is_parent,
                         .dependent_key = g_array_new(FALSE, FALSE, sizeof(KeyPart)),
                         .anchor_key = g_array_new(FALSE, FALSE, sizeof(KeyPart)),
                         .index_hash = index,
                         .spoke_count = (uint32_t)plan->n_spokes,
                         .key = g_string_new(NULL),
                         .value = g_string_new(NULL)};
    if (anchor < 0 || !table_is_in_row_store(plan->tables[anchor]) || description->n_own != description->n_theirs ||
        !pair_columns(link, table, plan->tables[anchor], description)) {
        follow_link_free(link);
        error_set(error, ERROR_CORRUPT, "the plan lacks an anchor table of %s, or a column of the link to it",
                  table->label);
        return NULL;
    }
    g_autofree uint64_t *rules = table_rule_hashes(&(TableRule){plan, NULL, plan->tables[anchor]});
    link->counts_hash = XXH64(rules, plan->n_spokes * sizeof *rules, link->counts_hash + link->index_hash);
    return link;
}

void follow_link_free(FollowLink *link)
{
    g_array_unref(link->dependent_key);
    g_array_unref(link->anchor_key);
    g_string_free(link->key, TRUE);
    g_string_free(link->value, TRUE);
    g_free(link);
}

static Cursor find_counts(const FollowLink *link, Cursor key, Moment moment)
{
    Cursor counts;

    return (moment == BEFORE_TRANSACTION && link->has_old_counts && store_map_get(link->old_counts, key, &counts)) ||
                   store_map_get(link->counts, key, &counts)
               ? counts
               : cursor_over(NULL, 0);
}

void follow_link_count(FollowLink *link, const Value *row, SpokeSet set, int64_t count)
{
    if (link->counts == NULL || set.count == 0 || count == 0 ||
        !row_key_append(g_string_truncate(link->key, 0), link->anchor_key, row)) {
        return;
    }
    const Cursor key = cursor_over_string(link->key);
    const Cursor found = find_counts(link, key, AFTER_TRANSACTION);
    GString *value = append_bytes(g_string_truncate(link->value, 0), found);
    const size_t earlier_bytes = value->len;
    CountsReader reader = counts_reader_new(found, link->spoke_count);
    SpokeRun run = {.first = NO_SPOKE};

    for (uint32_t i = 0; i < set.count || reader.spoke != NO_SPOKE;) {
        const uint32_t given = i < set.count ? set.spokes[i] : NO_SPOKE;
        const uint32_t spoke = MIN(given, reader.spoke);

        write_count(value, &run, spoke, (spoke == given ? count : 0) + (spoke == reader.spoke ? reader.count : 0));
        i += spoke == given;
        if (spoke == reader.spoke) {
            counts_reader_next(&reader, link->spoke_count);
        }
    }
    end_run(value, &run);
    if (link->old_counts != NULL) {
        store_map_add(link->old_counts, key, cursor_over(value->str, earlier_bytes));
        link->has_old_counts = true;
    }
    if (value->len > earlier_bytes) {
        store_map_put(link->counts, key, cursor_over(value->str + earlier_bytes, value->len - earlier_bytes));
    } else {
        store_map_remove(link->counts, key);
    }
}

bool follow_link_has_changed(const FollowLink *link, Cursor key, Cursor earlier)
{
    CountsReader before = counts_reader_new(earlier, link->spoke_count);
    CountsReader after = counts_reader_new(find_counts(link, key, AFTER_TRANSACTION), link->spoke_count);

    while (before.spoke == after.spoke && before.spoke != NO_SPOKE) {
        counts_reader_next(&before, link->spoke_count);
        counts_reader_next(&after, link->spoke_count);
    }
    return before.spoke != after.spoke;
}

void follow_link_find_spokes(FollowLink *link, const Value *row, Moment moment, FollowFilter *filter)
{
    follow_filter_begin_link(filter, link->is_parent);
    if (!row_key_append(g_string_truncate(link->key, 0), link->dependent_key, row)) {
        return;
    }
    CountsReader reader =
        counts_reader_new(find_counts(link, cursor_over_string(link->key), moment), link->spoke_count);
    for (; reader.spoke != NO_SPOKE; counts_reader_next(&reader, link->spoke_count)) {
        follow_filter_add(filter, reader.spoke);
    }
}
