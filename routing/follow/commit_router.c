#include "routing/follow/commit_router.h"

#include "plan/table_links.h"

#define STALLED_REASON "the hub's row store lacks rows that it depends on"

/* A member's `touched` has one of these for each row, by its first change, and behind it the row as it was before the
 * transaction. */
typedef enum {
    UNCHANGED,     /* it is as it was, but its givers are not */
    CHANGED_FIRST, /* of the table's rows */
    UPDATED_LATER, /* and so is in the member's `updates` */
    CHANGED_LATER,
    TOUCH_KINDS,
    AGAIN = TOUCH_KINDS, /* is added for a second change */
} Touch;

/* A row at one moment. */
typedef struct {
    GString *bytes; /* as it is kept */
    Value *row;
    uint64_t count;
    SpokeSet set;
} Version;

struct CommitRouter {
    StoredTables *keeper;
    RecordSender courier;
    void *context;
    bool has_work;
    Version before;
    Version after;
    GString *key;
    GString *entries[2];
    GString *record;
    GString *note;
    uint32_t *spokes[3]; /* room for those that a row leaves, stays on and arrives at */
    Change change;
    Change versions;
};

CommitRouter *commit_router_new(StoredTables *keeper, RecordSender courier, void *context)
{
    CommitRouter *settler = g_new0(CommitRouter, 1);

    settler->keeper = keeper;
    settler->courier = courier;
    settler->context = context;
    settler->before = (Version){.bytes = g_string_new(NULL), .row = settler->versions.old_row};
    settler->after = (Version){.bytes = g_string_new(NULL), .row = settler->versions.new_row};
    settler->key = g_string_new(NULL);
    settler->entries[0] = g_string_new(NULL);
    settler->entries[1] = g_string_new(NULL);
    settler->record = g_string_new(NULL);
    settler->note = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settler->spokes); i++) {
        settler->spokes[i] = g_new(uint32_t, keeper->plan->n_spokes + 1);
    }
    return settler;
}

void commit_router_free(CommitRouter *settler)
{
    GString *const buffers[] = {settler->before.bytes, settler->after.bytes, settler->key, settler->entries[0],
                                settler->entries[1],   settler->record,      settler->note};

    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++) {
        g_string_free(buffers[i], TRUE);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(settler->spokes); i++) {
        g_free(settler->spokes[i]);
    }
    g_free(settler);
}

static const TableLinks *relatives_of(const CommitRouter *settler, const StoredTable *member)
{
    return &settler->keeper->kinship->tables[member->index];
}

static void version_read(Version *version, const StoredTable *member, Cursor bytes)
{
    bytes_reset(&version->bytes);
    g_string_append_len(version->bytes, (const char *)bytes.at, (gssize)cursor_left(&bytes));
    version->count = stored_row_read(cursor_over_string(version->bytes), member->table, member->kept, version->row);
    version->set = (SpokeSet){0};
}

static void version_find(Version *version, const StoredTable *member, const GString *key)
{
    Cursor found;

    version_read(version, member,
                 store_map_get(member->rows, cursor_over_string(key), &found) ? found : cursor_over(NULL, 0));
}

/* --- Taking changes */

static void update_indexes(CommitRouter *settler, const StoredTable *member, const Value *row)
{
    const GPtrArray *takes = relatives_of(settler, member)->takes;
    const Cursor key = cursor_over_string(settler->key);

    for (guint i = 0; i < takes->len; i++) {
        const bool had = settler->before.count > 0 &&
                         stored_tables_index_entry(takes->pdata[i], settler->before.row, key, settler->entries[0]);
        const bool has = row != NULL && stored_tables_index_entry(takes->pdata[i], row, key, settler->entries[1]);
        const bool stays = had && has && g_string_equal(settler->entries[0], settler->entries[1]);

        if (had && !stays) {
            store_map_remove(member->indexes->pdata[i], cursor_over_string(settler->entries[0]));
        }
        if (has && !stays) {
            store_map_put(member->indexes->pdata[i], cursor_over_string(settler->entries[1]), cursor_over(NULL, 0));
        }
    }
}

static Cursor note_of(CommitRouter *settler, unsigned touch, Cursor before)
{
    bytes_reset(&settler->note);
    g_string_append_c(settler->note, (char)touch);
    return cursor_over_string(
        g_string_append_len(settler->note, (const char *)before.at, (gssize)cursor_left(&before)));
}

static void note_change(CommitRouter *settler, StoredTable *member, bool is_update)
{
    const Cursor key = cursor_over_string(settler->key);
    const Touch touch = member->changed_rows == 0 ? CHANGED_FIRST : is_update ? UPDATED_LATER : CHANGED_LATER;
    Cursor found;

    member->has_lost_values = member->has_lost_values || settler->before.count > 0;
    if (store_map_add(member->touched, key, note_of(settler, touch, cursor_over_string(settler->before.bytes)))) {
        const uint64_t number = GUINT64_TO_BE(member->changed_rows);

        member->changed_rows++;
        if (touch == UPDATED_LATER && table_is_routed_at_commit(member->table)) {
            store_map_put(member->updates, cursor_over(&number, sizeof number), key);
        }
    } else if (store_map_get(member->touched, key, &found)) {
        const unsigned earlier = cursor_u8(&found);

        if (earlier < AGAIN) {
            store_map_put(member->touched, key, note_of(settler, earlier + AGAIN, found));
        }
    }
}

/* Puts `count` rows like `row` in the place of `before`, under `key`. */
static void replace(CommitRouter *settler, StoredTable *member, const Value *row, uint64_t count)
{
    const Cursor key = cursor_over_string(settler->key);

    if (member->touched != NULL) {
        note_change(settler, member, count > 0 && count == settler->before.count);
    }
    stored_row_write(settler->after.bytes, member->table, row, count);
    if (count > 0) {
        store_map_put(member->rows, key, cursor_over_string(settler->after.bytes));
    } else {
        store_map_remove(member->rows, key);
    }
    update_indexes(settler, member, count > 0 ? row : NULL);
}

/* Sets `key` and `before`. */
static uint64_t look_up(CommitRouter *settler, const StoredTable *member, const Value *row)
{
    row_key_append(g_string_truncate(settler->key, 0), member->key, row);
    version_find(&settler->before, member, settler->key);
    return settler->before.count;
}

/* These return whether the store has agreed with the change. */
static bool take_insert(CommitRouter *settler, StoredTable *member, const Value *row)
{
    const uint64_t alike = look_up(settler, member, row);

    replace(settler, member, row, alike + 1);
    return (alike == 0 || !table_has_firm_key(member->table)) && row_is_whole(row, member->table->n_columns);
}

static bool take_delete(CommitRouter *settler, StoredTable *member, const Value *row)
{
    if (look_up(settler, member, row) == 0) {
        return false;
    }
    replace(settler, member, settler->before.row, settler->before.count - 1);
    return true;
}

static bool take_update(CommitRouter *settler, StoredTable *member)
{
    Value *row = settler->change.new_row;

    if (look_up(settler, member, settler->change.old_row) == 0) {
        return false;
    }
    for (size_t i = 0; i < member->table->n_columns; i++) {
        row[i] = row[i].kind == VALUE_ABSENT ? settler->before.row[i] : row[i];
    }
    row_key_append(g_string_truncate(settler->record, 0), member->key, row);
    if (g_string_equal(settler->record, settler->key)) {
        replace(settler, member, row, settler->before.count);
        return true;
    }
    replace(settler, member, settler->before.row, settler->before.count - 1);
    /* The row borrows from these bytes, which the next look-up would overwrite. */
    g_autoptr(GString) lent = settler->before.bytes;
    settler->before.bytes = g_string_new(NULL);
    return take_insert(settler, member, row);
}

static void take_truncation(CommitRouter *settler, StoredTable *member)
{
    Cursor found;

    for (g_string_truncate(settler->key, 0); store_map_next(member->rows, settler->key, &found);) {
        version_read(&settler->before, member, found);
        replace(settler, member, NULL, 0);
    }
}

static bool take_change(CommitRouter *settler, StoredTable *member, const Record *record)
{
    switch (record->kind) {
    case RECORD_INSERT:
        return take_insert(settler, member, settler->change.new_row);
    case RECORD_UPDATE:
        return take_update(settler, member);
    case RECORD_DELETE:
        return take_delete(settler, member, settler->change.old_row);
    default:
        /* Only a server can read a partition's bounds. */
        if (record->kind != RECORD_TRUNCATE || cursor_left(&record->body) > 0) {
            return false;
        }
        take_truncation(settler, member);
        return true;
    }
}

bool commit_router_take(CommitRouter *settler, const Record *record, GError **error)
{
    StoredTable *member = &settler->keeper->members[record->table];
    const bool has_rows = record->kind != RECORD_TRUNCATE && record->kind != RECORD_NEEDS_LOAD;

    settler->has_work = true;
    if (member->kept == NULL) {
        return true;
    }
    if (has_rows && !record_read_change(record, member->table, &settler->change, error)) {
        return false;
    }
    if (!take_change(settler, member, record)) {
        stored_tables_invalidate(settler->keeper, member);
    }
    return row_store_check(settler->keeper->store, error);
}

/* --- Settling */

/* What a spoke is told of a row. If they are sent in this order, and the updates in the source's, no row takes a unique
 * value before another has given it up. */
typedef enum {
    DEPARTURES = 1,
    UPDATES = 2,
    ARRIVALS = 4,
    ALL_NEWS = DEPARTURES | UPDATES | ARRIVALS,
} News;

/* Touches the rows that take their spokes from a support which has changed. */
static void touch_takers(CommitRouter *settler, StoredTable *member, const FollowLink *bond, StoreMap *index)
{
    GString *value = g_string_truncate(settler->entries[0], 0);
    GString *entry = settler->entries[1];
    Cursor found;

    while (store_map_next(bond->shaken, value, &found)) {
        if (!follow_link_has_changed(bond, settler->keeper->kinship->tallying, cursor_over_string(value), found)) {
            continue;
        }
        g_string_append_len(g_string_truncate(entry, 0), value->str, (gssize)value->len);
        while (store_map_next(index, entry, &found) && entry->len > value->len &&
               memcmp(entry->str, value->str, value->len) == 0) {
            store_map_add(member->touched, cursor_over(entry->str + value->len, entry->len - value->len),
                          note_of(settler, UNCHANGED, cursor_over(NULL, 0)));
            member->has_shaken_rows = true;
        }
    }
}

static bool dispatch(CommitRouter *settler, SpokeSet set, CountKind kind, uint64_t times, GError **error)
{
    Cursor bytes = cursor_over_string(settler->record);
    Record record;
    bool sent = record_read(&bytes, &record, error);

    for (uint64_t i = 0; sent && i < times; i++) {
        sent = settler->courier(settler->context, &record, set, kind, error);
    }
    return sent;
}

static bool send_row(CommitRouter *settler, const StoredTable *member, SpokeSet set, CountKind kind, uint64_t times,
                     GError **error)
{
    const Pb__Table *table = member->table;
    Change *change = &settler->change;

    if (set.count == 0 || times == 0) {
        return true;
    }
    memcpy(change->old_row, settler->before.row, table->n_columns * sizeof(Value));
    bytes_reset(&settler->record);
    if (kind == COUNT_UPDATE) {
        memcpy(change->new_row, settler->after.row, table->n_columns * sizeof(Value));
        record_write_update(settler->record, member->index, change, table->n_columns);
    } else if (kind == COUNT_DELETE || kind == COUNT_MOVE_OUT) {
        row_keep_identity(table, change->old_row);
        record_write_row(settler->record, RECORD_DELETE, member->index, change->old_row, table->n_columns);
    } else {
        record_write_row(settler->record, RECORD_INSERT, member->index, settler->after.row, table->n_columns);
    }
    return dispatch(settler, set, kind, times, error);
}

/* A generated column that rows do not carry may have changed too. */
static bool changes_guarded(const CommitRouter *settler, const StoredTable *member)
{
    for (size_t i = 0; i < member->table->n_guarded; i++) {
        const int64_t column = table_find_column(member->table, member->table->guarded[i]);

        if (column < 0 || !value_equal(&settler->before.row[column], &settler->after.row[column])) {
            return true;
        }
    }
    return false;
}

static bool send_versions(CommitRouter *settler, const StoredTable *member, bool is_changed_again, unsigned news,
                          GError **error)
{
    const Version *before = &settler->before;
    const Version *after = &settler->after;
    const SetChange sets = spoke_sets_compare(before->set, after->set, settler->spokes);
    const bool differs =
        sets.staying.count > 0 && table_has_firm_key(member->table) && !g_string_equal(before->bytes, after->bytes);
    /* It may have stepped aside for another row, which one update cannot do. */
    const bool is_replaced =
        differs && is_changed_again && member->changed_rows > 1 && changes_guarded(settler, member);
    const uint64_t common = is_replaced ? 0 : MIN(before->count, after->count);

    if ((news & DEPARTURES) &&
        !(send_row(settler, member, sets.leaving, after->count > 0 ? COUNT_MOVE_OUT : COUNT_DELETE, before->count,
                   error) &&
          send_row(settler, member, sets.staying, COUNT_DELETE, before->count - common, error))) {
        return false;
    }
    if ((news & UPDATES) && !send_row(settler, member, sets.staying, COUNT_UPDATE, differs && !is_replaced, error)) {
        return false;
    }
    return !(news & ARRIVALS) || (send_row(settler, member, sets.staying, COUNT_INSERT, after->count - common, error) &&
                                  send_row(settler, member, sets.arriving,
                                           before->count > 0 ? COUNT_MOVE_IN : COUNT_INSERT, after->count, error));
}

static bool gives_alike(const CommitRouter *settler, const FollowLink *bond)
{
    const Version *before = &settler->before;
    const Version *after = &settler->after;
    bool alike = before->count == after->count && before->set.count == after->set.count &&
                 (before->set.count == 0 ||
                  memcmp(before->set.spokes, after->set.spokes, before->set.count * sizeof(uint32_t)) == 0);

    for (guint i = 0; alike && before->count > 0 && i < bond->theirs->len; i++) {
        const uint32_t column = g_array_index(bond->theirs, KeyPart, i).column;

        alike = value_equal(&before->row[column], &after->row[column]);
    }
    return alike;
}

static void pass_on(CommitRouter *settler, const StoredTable *member)
{
    const GPtrArray *is_anchor = relatives_of(settler, member)->is_anchor;
    LinkWorkspace *tallying = settler->keeper->kinship->tallying;

    for (guint i = 0; i < is_anchor->len; i++) {
        if (!gives_alike(settler, is_anchor->pdata[i])) {
            follow_link_count(is_anchor->pdata[i], tallying, settler->before.row, settler->before.set,
                              -(int64_t)settler->before.count);
            follow_link_count(is_anchor->pdata[i], tallying, settler->after.row, settler->after.set,
                              (int64_t)settler->after.count);
        }
    }
}

static bool judge(CommitRouter *settler, const StoredTable *member, Version *version, Moment moment)
{
    return version->count == 0 || stored_tables_match(settler->keeper, member, version->row, moment, &version->set);
}

static bool count_unrouted(CommitRouter *settler, const StoredTable *member, GError **error)
{
    const Record record = {.kind = RECORD_INSERT, .table = member->index};

    return settler->after.count == 0 || settler->after.set.count > 0 ||
           settler->courier(settler->context, &record, (SpokeSet){0}, COUNT_INSERT, error);
}

/* Sends the news of the row under `key`, whose `note` is from `touched`. Its arrivals are the last. */
static bool settle_row(CommitRouter *settler, StoredTable *member, Cursor note, const unsigned *news_by_touch,
                       GError **error)
{
    const unsigned noted = cursor_u8(&note);
    const Touch touch = noted % TOUCH_KINDS;
    const unsigned news = news_by_touch[touch];

    if (news == 0 || (touch != UNCHANGED && cursor_left(&note) == 0 && !(news & ARRIVALS))) {
        return true;
    }
    version_find(&settler->after, member, settler->key);
    version_read(&settler->before, member, touch == UNCHANGED ? cursor_over_string(settler->after.bytes) : note);
    if (!judge(settler, member, &settler->before, AS_IT_WAS) || !judge(settler, member, &settler->after, AS_IT_IS)) {
        stored_tables_invalidate(settler->keeper, member);
        return true;
    }
    if (table_is_routed_at_commit(member->table) &&
        (!send_versions(settler, member, noted >= AGAIN, news, error) ||
         ((news & ARRIVALS) && touch != UNCHANGED && !count_unrouted(settler, member, error)))) {
        return false;
    }
    if (news & ARRIVALS) {
        pass_on(settler, member);
    }
    return true;
}

static bool settle_touched(CommitRouter *settler, StoredTable *member, const unsigned *news_by_touch, GError **error)
{
    bool sound = true;
    Cursor note;

    g_string_truncate(settler->key, 0);
    while (sound && member->touched != NULL && store_map_next(member->touched, settler->key, &note)) {
        sound = settle_row(settler, member, note, news_by_touch, error);
    }
    return sound;
}

static bool settle_updates(CommitRouter *settler, StoredTable *member, GError **error)
{
    static const unsigned news[TOUCH_KINDS] = {[UPDATED_LATER] = UPDATES};
    g_autoptr(GString) number = g_string_new(NULL);
    bool sound = true;
    Cursor found;

    while (sound && member->touched != NULL && store_map_next(member->updates, number, &found)) {
        g_string_append_len(g_string_truncate(settler->key, 0), (const char *)found.at, (gssize)cursor_left(&found));
        sound = !store_map_get(member->touched, cursor_over_string(settler->key), &found) ||
                settle_row(settler, member, found, news, error);
    }
    if (member->touched != NULL && number->len > 0) {
        store_map_empty(member->updates);
    }
    return sound;
}

static bool settle_rows(CommitRouter *settler, StoredTable *member, GError **error)
{
    static const unsigned at_once[] = {ALL_NEWS, ALL_NEWS, ALL_NEWS, ALL_NEWS};
    static const unsigned early[] = {DEPARTURES, DEPARTURES | UPDATES, DEPARTURES, DEPARTURES};
    static const unsigned late[] = {ARRIVALS, ARRIVALS, ARRIVALS, UPDATES | ARRIVALS};

    if (member->changed_rows <= 1 || !member->has_lost_values || !table_is_routed_at_commit(member->table)) {
        return settle_touched(settler, member, at_once, error);
    }
    return settle_touched(settler, member, early, error) && settle_updates(settler, member, error) &&
           settle_touched(settler, member, late, error);
}

static bool settle_member(CommitRouter *settler, StoredTable *member, GError **error)
{
    const GPtrArray *takes = relatives_of(settler, member)->takes;

    for (guint i = 0; member->touched != NULL && i < takes->len; i++) {
        if (((const FollowLink *)takes->pdata[i])->is_shaken) {
            touch_takers(settler, member, takes->pdata[i], member->indexes->pdata[i]);
        }
    }
    if (member->changed_rows > 0 || member->has_shaken_rows) {
        if (!settle_rows(settler, member, error)) {
            return false;
        }
        if (member->touched != NULL) {
            store_map_empty(member->touched);
        }
    }
    member->changed_rows = 0;
    member->has_shaken_rows = member->has_lost_values = false;
    for (guint i = 0; i < takes->len; i++) {
        FollowLink *bond = takes->pdata[i];

        if (bond->is_shaken && bond->shaken != NULL) {
            store_map_empty(bond->shaken);
        }
        bond->is_shaken = false;
    }
    return true;
}

/* With each transaction, since a spoke may have been loaded since the last, or be ahead of a hub that has restarted. */
static bool tell_stalled(CommitRouter *settler, const StoredTable *member, GError **error)
{
    record_write(g_string_truncate(settler->record, 0), RECORD_NEEDS_LOAD, member->index, STALLED_REASON,
                 strlen(STALLED_REASON));
    return dispatch(settler, (SpokeSet){0}, COUNT_KINDS, 1, error);
}

bool commit_router_flush(CommitRouter *settler, GError **error)
{
    const StoredTables *keeper = settler->keeper;

    if (!settler->has_work) {
        return true;
    }
    settler->has_work = false;
    for (guint i = 0; i < keeper->order->len; i++) {
        StoredTable *member = &keeper->members[g_array_index(keeper->order, uint32_t, i)];

        if (!settle_member(settler, member, error) ||
            (stored_table_is_stalled(member) && !tell_stalled(settler, member, error))) {
            return false;
        }
    }
    GString **const row_buffers[] = {&settler->before.bytes, &settler->after.bytes, &settler->record, &settler->note};
    for (size_t i = 0; i < G_N_ELEMENTS(row_buffers); i++) {
        bytes_reset(row_buffers[i]);
    }
    return row_store_check(keeper->store, error);
}
