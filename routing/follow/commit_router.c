#include "routing/follow/commit_router.h"

#include "plan/table_links.h"
#include "routing/output/row_move.h"

/* Why a row is in its table's `touched`. A note there is one such byte, and then the row as it was before the
 * transaction. */
typedef enum {
    ANCHOR_CHANGED, /* the row itself has not changed */
    CHANGED_FIRST,  /* it is the first row of its table that changed */
    UPDATED_LATER,  /* not the first, and its first change was an update; it is also in `updates` */
    CHANGED_LATER,
    TOUCH_KINDS,
    CHANGED_AGAIN = TOUCH_KINDS, /* is added at the row's second change */
} Touch;

/* A row before or after the transaction. */
typedef struct {
    GString *bytes; /* in the format of the row store */
    Value *row;
    uint64_t count;
    SpokeSet set;
} RowVersion;

struct CommitRouter {
    StoredTables *tables;
    Fanout *fanout;
    bool has_work;
    RowVersion before;
    RowVersion after;
    GString *key;
    GString *entries[2];
    GString *note;
    uint32_t *room; /* for spoke_sets_compare() */
    Change change;
    Change versions;
};

CommitRouter *commit_router_new(StoredTables *tables, Fanout *fanout)
{
    CommitRouter *router = g_new0(CommitRouter, 1);

    router->tables = tables;
    router->fanout = fanout;
    router->before = (RowVersion){.bytes = g_string_new(NULL), .row = router->versions.old_row};
    router->after = (RowVersion){.bytes = g_string_new(NULL), .row = router->versions.new_row};
    router->key = g_string_new(NULL);
    router->entries[0] = g_string_new(NULL);
    router->entries[1] = g_string_new(NULL);
    router->note = g_string_new(NULL);
    router->room = g_new(uint32_t, 3 * tables->plan->n_spokes);
    return router;
}

void commit_router_free(CommitRouter *router)
{
    g_string_free(router->before.bytes, TRUE);
    g_string_free(router->after.bytes, TRUE);
    g_string_free(router->key, TRUE);
    g_string_free(router->entries[0], TRUE);
    g_string_free(router->entries[1], TRUE);
    g_string_free(router->note, TRUE);
    g_free(router->room);
    g_free(router);
}

static void version_read(RowVersion *version, const TableInStore *stored, Cursor bytes)
{
    bytes_reset(&version->bytes);
    append_bytes(version->bytes, bytes);
    version->count =
        stored_row_read(cursor_over_string(version->bytes), stored->table, stored->inventory_entry, version->row);
    version->set = (SpokeSet){0};
}

static void version_find(RowVersion *version, const TableInStore *stored, const GString *key)
{
    Cursor found;

    version_read(version, stored,
                 store_map_get(stored->rows, cursor_over_string(key), &found) ? found : cursor_over(NULL, 0));
}

/* --- Storing changes */

static void update_indexes(CommitRouter *router, const TableInStore *stored, const Value *row)
{
    const GPtrArray *to_anchors = stored->links->to_anchors;
    const Cursor key = cursor_over_string(router->key);

    for (guint i = 0; i < to_anchors->len; i++) {
        const bool had = router->before.count > 0 &&
                         stored_tables_index_entry(to_anchors->pdata[i], router->before.row, key, router->entries[0]);
        const bool has = row != NULL && stored_tables_index_entry(to_anchors->pdata[i], row, key, router->entries[1]);
        const bool stays = had && has && g_string_equal(router->entries[0], router->entries[1]);

        if (had && !stays) {
            store_map_remove(stored->indexes->pdata[i], cursor_over_string(router->entries[0]));
        }
        if (has && !stays) {
            store_map_put(stored->indexes->pdata[i], cursor_over_string(router->entries[1]), cursor_over(NULL, 0));
        }
    }
}

static Cursor make_note(CommitRouter *router, unsigned touch, Cursor before)
{
    bytes_reset(&router->note);
    g_string_append_c(router->note, (char)touch);
    return cursor_over_string(append_bytes(router->note, before));
}

static void note_change(CommitRouter *router, TableInStore *stored, bool is_update)
{
    const Cursor key = cursor_over_string(router->key);
    const Touch touch = stored->changed_rows == 0 ? CHANGED_FIRST : is_update ? UPDATED_LATER : CHANGED_LATER;
    Cursor found;

    stored->has_lost_values = stored->has_lost_values || router->before.count > 0;
    if (store_map_add(stored->touched, key, make_note(router, touch, cursor_over_string(router->before.bytes)))) {
        const uint64_t number = GUINT64_TO_BE(stored->changed_rows);

        stored->changed_rows++;
        if (touch == UPDATED_LATER && table_is_routed_at_commit(stored->table)) {
            store_map_put(stored->updates, cursor_over(&number, sizeof number), key);
        }
    } else if (store_map_get(stored->touched, key, &found)) {
        const unsigned earlier = cursor_u8(&found);

        if (earlier < CHANGED_AGAIN) {
            store_map_put(stored->touched, key, make_note(router, earlier + CHANGED_AGAIN, found));
        }
    }
}

/* Replaces `router->before`, which is stored under `router->key`, by `count` rows like `row`. */
static void replace_row(CommitRouter *router, TableInStore *stored, const Value *row, uint64_t count)
{
    const Cursor key = cursor_over_string(router->key);

    if (stored->touched != NULL) {
        note_change(router, stored, count > 0 && count == router->before.count);
    }
    stored_row_write(router->after.bytes, stored->table, row, count);
    if (count > 0) {
        store_map_put(stored->rows, key, cursor_over_string(router->after.bytes));
    } else {
        store_map_remove(stored->rows, key);
    }
    update_indexes(router, stored, count > 0 ? row : NULL);
}

/* Sets `router->key` and `router->before`. Returns how many such rows are stored. */
static uint64_t look_up(CommitRouter *router, const TableInStore *stored, const Value *row)
{
    row_key_append(g_string_truncate(router->key, 0), stored->key, row);
    version_find(&router->before, stored, router->key);
    return router->before.count;
}

/* These return false if the change does not fit the stored rows. */
static bool store_insert(CommitRouter *router, TableInStore *stored, const Value *row)
{
    const uint64_t count = look_up(router, stored, row);

    replace_row(router, stored, row, count + 1);
    return (count == 0 || !table_has_firm_key(stored->table)) && row_is_whole(row, stored->table->n_columns);
}

static bool store_delete(CommitRouter *router, TableInStore *stored, const Value *row)
{
    if (look_up(router, stored, row) == 0) {
        return false;
    }
    replace_row(router, stored, router->before.row, router->before.count - 1);
    return true;
}

static bool store_update(CommitRouter *router, TableInStore *stored)
{
    Value *row = router->change.new_row;

    if (look_up(router, stored, router->change.old_row) == 0) {
        return false;
    }
    for (size_t i = 0; i < stored->table->n_columns; i++) {
        row[i] = row[i].kind == VALUE_ABSENT ? router->before.row[i] : row[i];
    }
    row_key_append(g_string_truncate(router->entries[0], 0), stored->key, row);
    if (g_string_equal(router->entries[0], router->key)) {
        replace_row(router, stored, row, router->before.count);
        return true;
    }
    replace_row(router, stored, router->before.row, router->before.count - 1);
    /* The row borrows from these bytes, which the next look-up would overwrite. */
    g_autoptr(GString) borrowed = router->before.bytes;
    router->before.bytes = g_string_new(NULL);
    return store_insert(router, stored, row);
}

static void store_truncation(CommitRouter *router, TableInStore *stored)
{
    Cursor found;

    for (g_string_truncate(router->key, 0); store_map_next(stored->rows, router->key, &found);) {
        version_read(&router->before, stored, found);
        replace_row(router, stored, NULL, 0);
    }
}

static bool store_change(CommitRouter *router, TableInStore *stored, const Record *record)
{
    switch (record->kind) {
    case RECORD_INSERT:
        return store_insert(router, stored, router->change.new_row);
    case RECORD_UPDATE:
        return store_update(router, stored);
    case RECORD_DELETE:
        return store_delete(router, stored, router->change.old_row);
    default:
        /* A truncated partition is given by its bounds, which only PostgreSQL can evaluate. */
        if (record->kind != RECORD_TRUNCATE || cursor_left(&record->body) > 0) {
            return false;
        }
        store_truncation(router, stored);
        return true;
    }
}

bool commit_router_take(CommitRouter *router, const Record *record, GError **error)
{
    TableInStore *stored = &router->tables->by_index[record->table];
    const bool has_rows = record->kind != RECORD_TRUNCATE && record->kind != RECORD_NEEDS_LOAD;

    router->has_work = true;
    if (stored->inventory_entry == NULL) {
        return true;
    }
    if (has_rows && !record_read_change(record, stored->table, &router->change, error)) {
        return false;
    }
    if (!store_change(router, stored, record)) {
        stored_tables_invalidate(router->tables, stored);
    }
    return row_store_check(router->tables->store, error);
}

/* --- Routing at the commit */

/* Touches the rows whose anchors are now on other spokes. */
static void touch_dependent_rows(CommitRouter *router, TableInStore *stored, const FollowLink *link, StoreMap *index)
{
    GString *value = g_string_truncate(router->entries[0], 0);
    GString *entry = router->entries[1];
    Cursor found;

    while (store_map_next(link->old_counts, value, &found)) {
        if (!follow_link_has_changed(link, cursor_over_string(value), found)) {
            continue;
        }
        g_string_append_len(g_string_truncate(entry, 0), value->str, (gssize)value->len);
        while (store_map_next(index, entry, &found) && entry->len > value->len &&
               memcmp(entry->str, value->str, value->len) == 0) {
            store_map_add(stored->touched, cursor_over(entry->str + value->len, entry->len - value->len),
                          make_note(router, ANCHOR_CHANGED, cursor_over(NULL, 0)));
            stored->has_changed_anchors = true;
        }
    }
}

/* A generated column that rows do not carry may have changed too. */
static bool changes_unique_column(const CommitRouter *router, const TableInStore *stored)
{
    for (size_t i = 0; i < stored->table->routing->n_guarded; i++) {
        const int64_t column = table_find_column(stored->table, stored->table->routing->guarded[i]);

        if (column < 0 || !value_equal(&router->before.row[column], &router->after.row[column])) {
            return true;
        }
    }
    return false;
}

static bool send_move(CommitRouter *router, const TableInStore *stored, bool is_changed_again, MoveSteps steps,
                      GError **error)
{
    const RowVersion *before = &router->before;
    const RowVersion *after = &router->after;
    RowMove move = {.table = stored->index,
                    .spokes = spoke_sets_compare(before->set, after->set, router->room),
                    .old_row = before->row,
                    .old_count = before->count,
                    .new_row = after->row,
                    .new_count = after->count};

    if (move.spokes.staying.count > 0 && table_has_firm_key(stored->table) &&
        !g_string_equal(before->bytes, after->bytes)) {
        /* Between its changes, the row may have given up a unique value to another row. One update cannot do that. */
        const bool may_have_swapped =
            is_changed_again && stored->changed_rows > 1 && changes_unique_column(router, stored);

        move.stay = may_have_swapped ? STAY_REPLACED : STAY_UPDATED;
    }
    return row_move_send(router->fanout, &move, steps, error);
}

/* Whether the row counts for the link as it did before. */
static bool has_same_counts(const CommitRouter *router, const FollowLink *link)
{
    const RowVersion *before = &router->before;
    const RowVersion *after = &router->after;
    bool is_same = before->count == after->count && before->set.count == after->set.count &&
                   (before->set.count == 0 ||
                    memcmp(before->set.spokes, after->set.spokes, before->set.count * sizeof(uint32_t)) == 0);

    for (guint i = 0; is_same && before->count > 0 && i < link->anchor_key->len; i++) {
        const uint32_t column = g_array_index(link->anchor_key, KeyPart, i).column;

        is_same = value_equal(&before->row[column], &after->row[column]);
    }
    return is_same;
}

static void update_counts(CommitRouter *router, const TableInStore *stored)
{
    const GPtrArray *to_dependents = stored->links->to_dependents;

    for (guint i = 0; i < to_dependents->len; i++) {
        if (!has_same_counts(router, to_dependents->pdata[i])) {
            follow_link_count(to_dependents->pdata[i], router->before.row, router->before.set,
                              -(int64_t)router->before.count);
            follow_link_count(to_dependents->pdata[i], router->after.row, router->after.set,
                              (int64_t)router->after.count);
        }
    }
}

static bool find_spokes(CommitRouter *router, const TableInStore *stored, RowVersion *version, Moment moment)
{
    return version->count == 0 || stored_tables_match(router->tables, stored, version->row, moment, &version->set);
}

/* Routes the row under `router->key`, whose `note` is from `touched`. Its last pass is the one with MOVE_INSERTS. */
static bool route_row(CommitRouter *router, TableInStore *stored, Cursor note, const MoveSteps *steps_by_touch,
                      GError **error)
{
    const unsigned noted = cursor_u8(&note);
    const Touch touch = noted % TOUCH_KINDS;
    const MoveSteps steps = steps_by_touch[touch];

    if (steps == 0 || (touch != ANCHOR_CHANGED && cursor_left(&note) == 0 && !(steps & MOVE_INSERTS))) {
        return true;
    }
    version_find(&router->after, stored, router->key);
    version_read(&router->before, stored, touch == ANCHOR_CHANGED ? cursor_over_string(router->after.bytes) : note);
    if (!find_spokes(router, stored, &router->before, BEFORE_TRANSACTION) ||
        !find_spokes(router, stored, &router->after, AFTER_TRANSACTION)) {
        stored_tables_invalidate(router->tables, stored);
        return true;
    }
    if (steps & MOVE_INSERTS) {
        update_counts(router, stored);
    }
    if (!table_is_routed_at_commit(stored->table)) {
        return true;
    }
    if ((steps & MOVE_INSERTS) && touch != ANCHOR_CHANGED && router->after.count > 0 && router->after.set.count == 0) {
        fanout_count_unrouted(router->fanout, stored->index);
    }
    return send_move(router, stored, noted >= CHANGED_AGAIN, steps, error);
}

static bool route_touched_rows(CommitRouter *router, TableInStore *stored, const MoveSteps *steps_by_touch,
                               GError **error)
{
    bool ok = true;
    Cursor note;

    g_string_truncate(router->key, 0);
    while (ok && stored->touched != NULL && store_map_next(stored->touched, router->key, &note)) {
        ok = route_row(router, stored, note, steps_by_touch, error);
    }
    return ok;
}

static bool route_updates(CommitRouter *router, TableInStore *stored, GError **error)
{
    static const MoveSteps steps[TOUCH_KINDS] = {[UPDATED_LATER] = MOVE_UPDATES};
    g_autoptr(GString) number = g_string_new(NULL);
    bool ok = true;
    Cursor found;

    while (ok && stored->touched != NULL && store_map_next(stored->updates, number, &found)) {
        append_bytes(g_string_truncate(router->key, 0), found);
        ok = !store_map_get(stored->touched, cursor_over_string(router->key), &found) ||
             route_row(router, stored, found, steps, error);
    }
    if (stored->touched != NULL && number->len > 0) {
        store_map_empty(stored->updates);
    }
    return ok;
}

/* If rows may pass unique values to each other, this takes three passes: the deletes, then the updates in the order of
 * the source, then the inserts. */
static bool route_rows_in_order(CommitRouter *router, TableInStore *stored, GError **error)
{
    /* By Touch. */
    static const MoveSteps at_once[] = {MOVE_ALL, MOVE_ALL, MOVE_ALL, MOVE_ALL};
    static const MoveSteps early[] = {MOVE_DELETES, MOVE_DELETES | MOVE_UPDATES, MOVE_DELETES, MOVE_DELETES};
    static const MoveSteps late[] = {MOVE_INSERTS, MOVE_INSERTS, MOVE_INSERTS, MOVE_UPDATES | MOVE_INSERTS};

    if (stored->changed_rows <= 1 || !stored->has_lost_values || !table_is_routed_at_commit(stored->table)) {
        return route_touched_rows(router, stored, at_once, error);
    }
    return route_touched_rows(router, stored, early, error) && route_updates(router, stored, error) &&
           route_touched_rows(router, stored, late, error);
}

static bool route_table(CommitRouter *router, TableInStore *stored, GError **error)
{
    const GPtrArray *to_anchors = stored->links->to_anchors;

    for (guint i = 0; stored->touched != NULL && i < to_anchors->len; i++) {
        if (((const FollowLink *)to_anchors->pdata[i])->has_old_counts) {
            touch_dependent_rows(router, stored, to_anchors->pdata[i], stored->indexes->pdata[i]);
        }
    }
    if (stored->changed_rows > 0 || stored->has_changed_anchors) {
        if (!route_rows_in_order(router, stored, error)) {
            return false;
        }
        if (stored->touched != NULL) {
            store_map_empty(stored->touched);
        }
    }
    stored->changed_rows = 0;
    stored->has_changed_anchors = stored->has_lost_values = false;
    for (guint i = 0; i < to_anchors->len; i++) {
        FollowLink *link = to_anchors->pdata[i];

        if (link->has_old_counts && link->old_counts != NULL) {
            store_map_empty(link->old_counts);
        }
        link->has_old_counts = false;
    }
    return true;
}

bool commit_router_flush(CommitRouter *router, GError **error)
{
    const StoredTables *tables = router->tables;

    if (!router->has_work) {
        return true;
    }
    router->has_work = false;
    for (guint i = 0; i < tables->order->len; i++) {
        TableInStore *stored = tables->order->pdata[i];

        if (!route_table(router, stored, error)) {
            return false;
        }
        /* Each transaction says this again: a spoke may have been loaded since the last, or be ahead of a restarted
         * hub. */
        const char *anchor = NULL;
        const Pb__LoadReason reason = stored_table_stall_reason(tables, stored, &anchor);
        if (reason != PB__LOAD_REASON__NO_LOAD &&
            !fanout_send_needs_load(router->fanout, stored->index, reason, anchor, error)) {
            return false;
        }
    }
    bytes_reset(&router->before.bytes);
    bytes_reset(&router->after.bytes);
    bytes_reset(&router->note);
    return row_store_check(tables->store, error);
}
