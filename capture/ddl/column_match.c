#include "capture/ddl/column_match.h"

#include <string.h>

typedef struct {
    const GArray *leaf;
    const GArray *logged;
    const int *type_lengths;
    /* For each pair of places, the ends included: whether the leaf's columns from there on match the logged ones. */
    bool *rests_match;
} Match;

static const LeafColumn *leaf_column(const Match *match, guint own)
{
    return &g_array_index(match->leaf, LeafColumn, own);
}

static bool *rests_match(const Match *match, guint own, guint logged)
{
    return &match->rests_match[(size_t)own * (match->logged->len + 1) + logged];
}

/* Whether the two may be the same column, and the columns after them match. */
static bool can_pair(const Match *match, guint own, guint logged)
{
    const LeafColumn *column = leaf_column(match, own);
    const int length = match->type_lengths[logged];

    return *rests_match(match, own + 1, logged + 1) && (length == 0 || length == column->type_length) &&
           (column->name == NULL || strcmp(column->name, g_array_index(match->logged, LoggedColumn, logged).name) == 0);
}

/* Whether the row may lack the leaf's column, so that the columns after it match. */
static bool can_skip(const Match *match, guint own, guint logged)
{
    const ColumnAge age = leaf_column(match, own)->age;

    return *rests_match(match, own + 1, logged) &&
           (age == COLUMN_UNUSED || (age == COLUMN_NEW && logged == match->logged->len));
}

static void match_rests(const Match *match)
{
    *rests_match(match, match->leaf->len, match->logged->len) = true;
    for (guint own = match->leaf->len; own-- > 0;) {
        for (guint logged = 0; logged <= match->logged->len; logged++) {
            *rests_match(match, own, logged) =
                can_skip(match, own, logged) || (logged < match->logged->len && can_pair(match, own, logged));
        }
    }
}

/* Follows every way to match the lists, one logged column at a time. `is_next` flags the leaf's columns that can come
 * next. */
static bool find_only_match(const Match *match, bool *is_next, uint32_t *attnums)
{
    for (guint logged = 0; logged < match->logged->len; logged++) {
        const LeafColumn *found = NULL;
        bool follows_pair = false;
        bool follows_skip = false;

        for (guint own = 0; own < match->leaf->len; own++) {
            const LeafColumn *column = leaf_column(match, own);
            const bool is_reached = is_next[own] || follows_skip;

            is_next[own] = follows_pair;
            follows_pair = is_reached && can_pair(match, own, logged);
            follows_skip = is_reached && can_skip(match, own, logged);
            if (!follows_pair) {
                continue;
            }
            if (found != NULL && (found->age != COLUMN_UNUSED || column->age != COLUMN_UNUSED)) {
                return false;
            }
            attnums[logged] = found == NULL ? column->attnum : 0;
            found = column;
        }
    }
    return true;
}

bool column_match(const GArray *leaf, const GArray *logged, const int *type_lengths, uint32_t *attnums)
{
    g_autofree bool *rests = g_new0(bool, (size_t)(leaf->len + 1) * (logged->len + 1));
    g_autofree bool *is_next = g_new0(bool, leaf->len + 1);
    const Match match = {leaf, logged, type_lengths, rests};

    match_rests(&match);
    is_next[0] = true;
    return *rests_match(&match, 0, 0) && find_only_match(&match, is_next, attnums);
}
