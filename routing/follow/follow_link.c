#include "routing/follow/follow_link.h"

#include "plan/table_links.h"

#include <stdlib.h>
#include <xxhash.h>

/* A support is a list of runs of neighbouring spokes that have the same count: first, length and count, as varints. */

struct LinkWorkspace {
    uint32_t spoke_count;
    GString *key;
    GString *value;
    uint8_t *marks; /* for each spoke; all 0 between calls */
    uint32_t *narrowed[2];
};

enum {
    BY_PARENT = 1,
    BY_OTHER = 2
};

typedef struct {
    Cursor rest;
    uint32_t spoke; /* UINT32_MAX at the end */
    uint64_t end;   /* of the run */
    int64_t count;
} SupportReader;

static void read_on(SupportReader *reading, uint32_t spoke_count)
{
    uint64_t next = (uint64_t)reading->spoke + 1;

    if (next >= reading->end) {
        next = cursor_varint(&reading->rest);
        reading->end = next + cursor_varint(&reading->rest);
        reading->count = (int64_t)cursor_varint(&reading->rest);
    }
    reading->spoke = !reading->rest.failed && next < spoke_count ? (uint32_t)next : UINT32_MAX;
}

static SupportReader reading_of(Cursor support, uint32_t spoke_count)
{
    SupportReader reading = {.rest = support};

    read_on(&reading, spoke_count);
    return reading;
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

static uint64_t hash_part(uint64_t seed, uint32_t oid, const Pb__Column *column, Slack slack)
{
    const uint32_t words[] = {GUINT32_TO_BE(oid), GUINT32_TO_BE(column->attnum), GUINT32_TO_BE(slack)};

    return XXH64(words, sizeof words, seed);
}

static bool pair_columns(FollowLink *bond, const Pb__Table *taker, const Pb__Table *anchor, const Pb__TableLink *kin)
{
    for (size_t i = 0; i < kin->n_own; i++) {
        const int64_t own = table_find_column(taker, kin->own[i]);
        const int64_t theirs = table_find_column(anchor, kin->theirs[i]);

        if (own < 0 || theirs < 0) {
            return false;
        }
        const Pb__Column *referenced = kin->is_parent ? anchor->columns[theirs] : taker->columns[own];
        const KeyPart ours = {(uint32_t)own, column_slack(taker->columns[own], referenced)};
        const KeyPart others = {(uint32_t)theirs, column_slack(anchor->columns[theirs], referenced)};
        g_array_append_val(bond->own, ours);
        g_array_append_val(bond->theirs, others);
        bond->own_hash = hash_part(bond->own_hash, taker->oid, taker->columns[own], ours.slack);
        bond->support_hash = hash_part(bond->support_hash, anchor->oid, anchor->columns[theirs], others.slack);
    }
    return true;
}

FollowLink *follow_link_new(const Pb__Plan *plan, uint32_t taker, size_t index, GError **error)
{
    const Pb__Table *table = plan->tables[taker];
    const Pb__TableLink *kin = table->links[index];
    const int64_t anchor = plan_find_anchor(plan, table, kin);
    FollowLink *bond = g_new(FollowLink, 1);

    *bond = (FollowLink){.taker = taker,
                         .anchor = (uint32_t)anchor,
                         .is_parent = kin->is_parent,
                         .own = g_array_new(FALSE, FALSE, sizeof(KeyPart)),
                         .theirs = g_array_new(FALSE, FALSE, sizeof(KeyPart)),
                         .own_hash = index};
    if (anchor < 0 || !table_is_in_row_store(plan->tables[anchor]) || kin->n_own != kin->n_theirs ||
        !pair_columns(bond, table, plan->tables[anchor], kin)) {
        follow_link_free(bond);
        error_set(error, ERROR_CORRUPT, "the plan lacks what %s takes its spokes from", table->label);
        return NULL;
    }
    g_autofree uint64_t *rules = table_rule_hashes(&(TableRule){plan, NULL, plan->tables[anchor]});
    bond->support_hash = XXH64(rules, plan->n_spokes * sizeof *rules, bond->support_hash + bond->own_hash);
    return bond;
}

void follow_link_free(FollowLink *bond)
{
    g_array_unref(bond->own);
    g_array_unref(bond->theirs);
    g_free(bond);
}

LinkWorkspace *link_workspace_new(size_t spoke_count)
{
    const LinkWorkspace tallying = {(uint32_t)spoke_count,
                                    g_string_new(NULL),
                                    g_string_new(NULL),
                                    g_new0(uint8_t, spoke_count + 1),
                                    {g_new(uint32_t, spoke_count + 1), g_new(uint32_t, spoke_count + 1)}};

    return g_memdup2(&tallying, sizeof tallying);
}

void link_workspace_free(LinkWorkspace *tallying)
{
    g_string_free(tallying->key, TRUE);
    g_string_free(tallying->value, TRUE);
    g_free(tallying->marks);
    g_free(tallying->narrowed[0]);
    g_free(tallying->narrowed[1]);
    g_free(tallying);
}

static Cursor find_support(const FollowLink *bond, Cursor key, Moment moment)
{
    Cursor support;

    return (moment == AS_IT_WAS && bond->is_shaken && store_map_get(bond->shaken, key, &support)) ||
                   store_map_get(bond->support, key, &support)
               ? support
               : cursor_over(NULL, 0);
}

void follow_link_count(FollowLink *bond, LinkWorkspace *tallying, const Value *row, SpokeSet set, int64_t count)
{
    if (bond->support == NULL || set.count == 0 || count == 0 ||
        !row_key_append(g_string_truncate(tallying->key, 0), bond->theirs, row)) {
        return;
    }
    const Cursor key = cursor_over_string(tallying->key);
    const Cursor found = find_support(bond, key, AS_IT_IS);
    GString *value =
        g_string_append_len(g_string_truncate(tallying->value, 0), (const char *)found.at, (gssize)cursor_left(&found));
    const size_t earlier_bytes = value->len;
    SupportReader reading = reading_of(found, tallying->spoke_count);
    SpokeRun run = {.first = UINT32_MAX};

    for (uint32_t i = 0; i < set.count || reading.spoke != UINT32_MAX;) {
        const uint32_t given = i < set.count ? set.spokes[i] : UINT32_MAX;
        const uint32_t spoke = MIN(given, reading.spoke);

        write_count(value, &run, spoke, (spoke == given ? count : 0) + (spoke == reading.spoke ? reading.count : 0));
        i += spoke == given;
        if (spoke == reading.spoke) {
            read_on(&reading, tallying->spoke_count);
        }
    }
    end_run(value, &run);
    if (bond->shaken != NULL) {
        store_map_add(bond->shaken, key, cursor_over(value->str, earlier_bytes));
        bond->is_shaken = true;
    }
    if (value->len > earlier_bytes) {
        store_map_put(bond->support, key, cursor_over(value->str + earlier_bytes, value->len - earlier_bytes));
    } else {
        store_map_remove(bond->support, key);
    }
}

bool follow_link_has_changed(const FollowLink *bond, LinkWorkspace *tallying, Cursor key, Cursor earlier)
{
    SupportReader before = reading_of(earlier, tallying->spoke_count);
    SupportReader after = reading_of(find_support(bond, key, AS_IT_IS), tallying->spoke_count);

    while (before.spoke == after.spoke && before.spoke != UINT32_MAX) {
        read_on(&before, tallying->spoke_count);
        read_on(&after, tallying->spoke_count);
    }
    return before.spoke != after.spoke;
}

static int compare_spokes(const void *left, const void *right)
{
    const uint32_t one = *(const uint32_t *)left;
    const uint32_t other = *(const uint32_t *)right;

    return (one > other) - (one < other);
}

SpokeSet follow_links_narrow(const GPtrArray *bonds, LinkWorkspace *tallying, const Value *row, SpokeSet set,
                             Moment moment)
{
    uint32_t *found = tallying->narrowed[moment];
    uint32_t count = 0;
    uint32_t kept = 0;
    uint8_t needed = 0;

    if (bonds->len == 0 || set.count == 0) {
        return set;
    }
    for (guint i = 0; i < bonds->len; i++) {
        const FollowLink *bond = bonds->pdata[i];
        const uint8_t mark = bond->is_parent ? BY_PARENT : BY_OTHER;

        needed |= mark;
        if (!row_key_append(g_string_truncate(tallying->key, 0), bond->own, row)) {
            continue;
        }
        for (SupportReader reading =
                 reading_of(find_support(bond, cursor_over_string(tallying->key), moment), tallying->spoke_count);
             reading.spoke != UINT32_MAX; read_on(&reading, tallying->spoke_count)) {
            found[count] = reading.spoke;
            count += tallying->marks[reading.spoke] == 0;
            tallying->marks[reading.spoke] |= mark;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t spoke = found[i];

        found[kept] = spoke;
        kept += tallying->marks[spoke] == needed &&
                (set.count == tallying->spoke_count ||
                 bsearch(&spoke, set.spokes, set.count, sizeof spoke, compare_spokes) != NULL);
        tallying->marks[spoke] = 0;
    }
    if (bonds->len > 1) {
        qsort(found, kept, sizeof *found, compare_spokes);
    }
    return (SpokeSet){found, kept};
}
