#include "target/batch.h"

#include <xxhash.h>

enum {
    RANKED_COLUMNS = 3,
    /* Room for the change that makes the batch full. */
    SPARE_BYTES = 2 * sizeof(Effect) + 3 * sizeof(Value[MAX_COLUMNS])
};

struct Batch {
    size_t limit_bytes;
    char *slab; /* effects and their values */
    size_t used_bytes;
    GPtrArray *held; /* of GBytes */
    size_t held_bytes;
    size_t effect_count;
    bool scans;
    bool has_contradiction;
    GPtrArray *tables;
    GHashTable *by_table;
};

static guint effect_hash(const void *effect)
{
    return ((const Effect *)effect)->hash;
}

static bool same_identity(const TargetTable *target_table, const Value *left, const Value *right)
{
    for (guint i = 0; i < target_table->identity->len; i++) {
        if (!value_equal(&left[index_at(target_table->identity, i)], &right[index_at(target_table->identity, i)])) {
            return false;
        }
    }
    return true;
}

static gboolean effect_equal(const void *left, const void *right)
{
    const Effect *effect = left;
    return same_identity(effect->owner->target_table, effect->row, ((const Effect *)right)->row);
}

/* Hashes the first `count` columns of the identity. `values` is a whole row or an origin. */
static guint hash_values(const TargetTable *target_table, guint count, const Value *values, bool is_row)
{
    uint64_t hash = target_table->hash;

    for (guint i = 0; i < count; i++) {
        const Value *value = &values[is_row ? index_at(target_table->identity, i) : i];
        hash = XXH3_64bits_withSeed(value->text, value->length, hash + value->kind);
    }
    return (guint)hash;
}

static guint hash_identity(const TargetTable *target_table, const Value *row)
{
    return hash_values(target_table, target_table->identity->len, row, true);
}

RowHashes effect_row_hashes(const Effect *effect)
{
    const TargetTable *target_table = effect->owner->target_table;
    const guint count =
        target_table->table->n_key > 0 ? (guint)target_table->table->n_key : target_table->identity->len;
    const bool is_new = effect->origin == NULL;
    const guint from = hash_values(target_table, count, is_new ? effect->row : effect->origin, is_new);

    return (RowHashes){from,
                       effect->kind == RECORD_UPDATE ? hash_values(target_table, count, effect->row, true) : from};
}

static void table_batch_free(void *data)
{
    TableBatch *table = data;

    g_hash_table_unref(table->by_identity);
    g_ptr_array_unref(table->effects);
    g_free(table->is_changed);
    g_free(table);
}

Batch *batch_new(size_t limit_bytes)
{
    Batch *batch = g_new0(Batch, 1);

    batch->limit_bytes = limit_bytes;
    batch->slab = g_malloc(limit_bytes + SPARE_BYTES);
    batch->held = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    batch->tables = g_ptr_array_new_with_free_func(table_batch_free);
    batch->by_table = g_hash_table_new(NULL, NULL);
    return batch;
}

void batch_free(Batch *batch)
{
    g_hash_table_unref(batch->by_table);
    g_ptr_array_unref(batch->tables);
    g_ptr_array_unref(batch->held);
    g_free(batch->slab);
    g_free(batch);
}

void batch_clear(Batch *batch)
{
    g_hash_table_remove_all(batch->by_table);
    g_ptr_array_set_size(batch->tables, 0);
    g_ptr_array_set_size(batch->held, 0);
    batch->used_bytes = batch->held_bytes = batch->effect_count = 0;
    batch->scans = batch->has_contradiction = false;
}

bool batch_contradicts_itself(const Batch *batch)
{
    return batch->has_contradiction;
}

bool batch_is_full(const Batch *batch)
{
    return batch->used_bytes + batch->held_bytes >= batch->limit_bytes;
}

bool batch_has_grown_to(const Batch *batch, size_t effort)
{
    return (batch->effect_count >= effort && !batch->scans) ||
           batch->used_bytes + batch->held_bytes >= batch->limit_bytes / 4 * 3;
}

size_t batch_effort(const Batch *batch)
{
    return batch->scans ? 0 : batch->effect_count;
}

const GPtrArray *batch_tables(const Batch *batch)
{
    return batch->tables;
}

static void *allocate(Batch *batch, size_t bytes)
{
    batch->used_bytes += bytes;
    return batch->slab + batch->used_bytes - bytes;
}

static TableBatch *table_for(Batch *batch, const TargetTable *target_table)
{
    TableBatch *table = g_hash_table_lookup(batch->by_table, target_table);

    if (table == NULL) {
        table = g_new(TableBatch, 1);
        *table = (TableBatch){target_table,
                              g_ptr_array_new(),
                              g_new0(bool, target_table->table->n_columns),
                              g_hash_table_new(effect_hash, effect_equal),
                              0,
                              false,
                              false};
        g_hash_table_insert(batch->by_table, (void *)target_table, table);
        g_ptr_array_add(batch->tables, table);
    }
    return table;
}

static Effect *add_effect(Batch *batch, TableBatch *table, RecordKind kind, const Change *change)
{
    const GArray *identity = table->target_table->identity;
    const size_t row_bytes = table->target_table->table->n_columns * sizeof(Value);
    Effect *effect = allocate(batch, sizeof(Effect));

    *effect = (Effect){.kind = kind, .owner = table};
    if (kind != RECORD_DELETE) {
        effect->row = memcpy(allocate(batch, row_bytes), change->new_row, row_bytes);
    }
    if (kind != RECORD_INSERT) {
        effect->origin = allocate(batch, identity->len * sizeof(Value));
        for (guint i = 0; i < identity->len; i++) {
            effect->origin[i] = change->old_row[index_at(identity, i)];
        }
    }
    if (kind != RECORD_INSERT && table->target_table->compares_old_values) {
        effect->expected = memcpy(allocate(batch, row_bytes), change->old_row, row_bytes);
    }
    g_ptr_array_add(table->effects, effect);
    batch->effect_count++;
    batch->scans = batch->scans || (kind != RECORD_INSERT && !table->target_table->has_key_index);
    return effect;
}

static void index_add(TableBatch *table, Effect *effect)
{
    effect->hash = hash_identity(table->target_table, effect->row);
    effect->twin =
        table_has_firm_key(table->target_table->table) ? NULL : g_hash_table_lookup(table->by_identity, effect);
    g_hash_table_add(table->by_identity, effect);
}

static void index_remove(TableBatch *table, Effect *effect)
{
    if (effect->twin != NULL) {
        g_hash_table_add(table->by_identity, effect->twin);
    } else {
        g_hash_table_remove(table->by_identity, effect);
    }
}

/* An effect whose row now has the identity of `old_row`, or NULL. */
static Effect *find(TableBatch *table, const Value *old_row)
{
    const Effect probe = {.hash = hash_identity(table->target_table, old_row), .owner = table, .row = (Value *)old_row};

    for (; table->indexed < table->effects->len; table->indexed++) {
        Effect *effect = table->effects->pdata[table->indexed];
        if (effect->kind != RECORD_DELETE) {
            index_add(table, effect);
        }
    }
    return g_hash_table_lookup(table->by_identity, &probe);
}

/* A later change's old value must be what the batch has left there. If the batch does not know that value, the target
 * must have it. */
static void merge_old_values(Batch *batch, Effect *effect, const Value *old_row)
{
    const TargetTable *target_table = effect->owner->target_table;

    for (size_t i = 0; target_table->compares_old_values && i < target_table->table->n_columns; i++) {
        Value *known =
            effect->row[i].kind == VALUE_ABSENT && effect->expected != NULL ? &effect->expected[i] : &effect->row[i];

        if (known->kind == VALUE_ABSENT) {
            *known = old_row[i];
        } else if (old_row[i].kind != VALUE_ABSENT && !value_equal(known, &old_row[i])) {
            batch->has_contradiction = true;
        }
    }
}

static void note_changed_columns(TableBatch *table, const Change *change)
{
    for (size_t i = 0; i < table->target_table->table->n_columns; i++) {
        table->is_changed[i] = table->is_changed[i] || (change->new_row[i].kind != VALUE_ABSENT &&
                                                        !value_equal(&change->old_row[i], &change->new_row[i]));
    }
}

static void add_update(Batch *batch, TableBatch *table, const Change *change)
{
    const size_t columns = table->target_table->table->n_columns;
    const bool moves = table->target_table->may_share_keys &&
                       !rows_have_same_key(table->target_table->table, change->old_row, change->new_row);
    Effect *effect = find(table, change->old_row);

    if (effect == NULL || effect->kind == RECORD_UPDATE) {
        note_changed_columns(table, change);
    }
    if (effect == NULL) {
        add_effect(batch, table, RECORD_UPDATE, change)->has_moved = moves;
        return;
    }
    effect->has_moved |= moves;
    merge_old_values(batch, effect, change->old_row);
    const bool changes_identity = !same_identity(table->target_table, change->old_row, change->new_row);
    if (changes_identity) {
        index_remove(table, effect);
    }
    for (size_t i = 0; i < columns; i++) {
        if (change->new_row[i].kind != VALUE_ABSENT) {
            effect->row[i] = change->new_row[i];
        }
    }
    if (changes_identity) {
        index_add(table, effect);
    }
}

static void add_delete(Batch *batch, TableBatch *table, const Change *change)
{
    Effect *effect = find(table, change->old_row);

    if (effect == NULL) {
        add_effect(batch, table, RECORD_DELETE, change);
    } else {
        merge_old_values(batch, effect, change->old_row);
        index_remove(table, effect);
        effect->kind = effect->kind == RECORD_UPDATE ? RECORD_DELETE : 0;
    }
}

static void hold(Batch *batch, GBytes *records)
{
    if (batch->held->len == 0 || batch->held->pdata[batch->held->len - 1] != records) {
        /* The first block counts for at most half. If it were over the limit, each of its rows would fill a batch. */
        batch->held_bytes +=
            batch->held->len > 0 ? g_bytes_get_size(records) : MIN(g_bytes_get_size(records), batch->limit_bytes / 2);
        g_ptr_array_add(batch->held, g_bytes_ref(records));
    }
}

void batch_add_simultaneous(Batch *batch, const TargetTable *target_table, const Change *change, GBytes *records)
{
    TableBatch *table = table_for(batch, target_table);

    hold(batch, records);
    table->is_simultaneous = true;
    note_changed_columns(table, change);
    add_effect(batch, table, RECORD_UPDATE, change);
}

bool batch_has_moved_row(Batch *batch, const TargetTable *target_table, RecordKind kind, const Change *change)
{
    const Pb__Table *table = target_table->table;
    TableBatch *table_batch = g_hash_table_lookup(batch->by_table, target_table);

    if (table_batch == NULL || kind == RECORD_INSERT ||
        (kind == RECORD_UPDATE && rows_have_same_key(table, change->old_row, change->new_row))) {
        return false;
    }
    const Effect *effect = find(table_batch, change->old_row);
    return effect != NULL && effect->has_moved;
}

void batch_add(Batch *batch, const TargetTable *target_table, RecordKind kind, const Change *change, GBytes *records)
{
    TableBatch *table = table_for(batch, target_table);

    hold(batch, records);
    if (kind == RECORD_INSERT) {
        add_effect(batch, table, kind, change);
    } else if (kind == RECORD_UPDATE && !table_has_firm_key(target_table->table) &&
               2 * target_table->table->n_columns > MAX_COLUMNS) {
        /* The table is too wide for one statement to select both the old and the new values. */
        add_delete(batch, table, change);
        add_effect(batch, table, RECORD_INSERT, change);
    } else if (kind == RECORD_UPDATE) {
        add_update(batch, table, change);
    } else {
        add_delete(batch, table, change);
    }
}

/* An effect, with the first columns of its identity as numbers that sort roughly as the values do. */
typedef struct {
    uint64_t ranks[RANKED_COLUMNS];
    Effect *effect;
} RankedEffect;

static uint64_t rank_value(const Value *value, LogicalType type)
{
    const bool is_integer = type == LOGICAL_INTEGER;
    uint64_t rank = 0;

    for (uint32_t i = 0; i < (is_integer ? value->length : sizeof rank); i++) {
        const uint8_t byte = i < value->length ? (uint8_t)value->text[i] : 0;
        rank = is_integer ? rank * 10 + (byte & 0xF) : rank << 8 | byte;
    }
    return rank;
}

static int compare_ranks(const void *left, const void *right)
{
    const RankedEffect *first = left;
    const RankedEffect *second = right;

    for (size_t i = 0; i < RANKED_COLUMNS; i++) {
        if (first->ranks[i] != second->ranks[i]) {
            return first->ranks[i] < second->ranks[i] ? -1 : 1;
        }
    }
    return 0;
}

/* Rows that are close in the index share its pages, and usually the table's pages too. */
static void sort_by_origin(const TargetTable *target_table, GPtrArray *effects)
{
    g_autofree RankedEffect *ranked = g_new0(RankedEffect, effects->len);

    for (guint i = 0; i < effects->len; i++) {
        ranked[i].effect = effects->pdata[i];
        for (guint k = 0; k < MIN(target_table->identity->len, RANKED_COLUMNS); k++) {
            ranked[i].ranks[k] =
                rank_value(&ranked[i].effect->origin[k], target_table->types[index_at(target_table->identity, k)]);
        }
    }
    qsort(ranked, effects->len, sizeof *ranked, compare_ranks);
    for (guint i = 0; i < effects->len; i++) {
        effects->pdata[i] = ranked[i].effect;
    }
}

bool effect_has_whole_key(const Effect *effect)
{
    const size_t count = effect->owner->target_table->table->n_key;

    for (size_t i = 0; i < count; i++) {
        if (effect->origin[i].kind != VALUE_TEXT) {
            return false;
        }
    }
    return effect->owner->target_table->key_count > 0;
}

/* Sorts effects by which columns of their keys are NULL, where that needs a different statement. */
static int compare_nulls(const void *left, const void *right)
{
    const Effect *first = *(Effect *const *)left;
    const Effect *second = *(Effect *const *)right;
    const TargetTable *target_table = first->owner->target_table;
    int order = effect_has_whole_key(second) - effect_has_whole_key(first);

    for (size_t i = 0; order == 0 && target_table->has_key_index && i < target_table->table->n_key; i++) {
        order = (int)second->origin[i].kind - (int)first->origin[i].kind;
    }
    return order;
}

/* How many of the effects, from `start` on, can share a statement. */
static guint count_alike(const GPtrArray *effects, guint start)
{
    const Effect *first = effects->pdata[start];
    guint end =
        first->kind == RECORD_INSERT || !first->owner->target_table->table->key_is_loose ? effects->len : start + 1;

    while (end < effects->len && compare_nulls(&effects->pdata[start], &effects->pdata[end]) == 0) {
        end++;
    }
    return end - start;
}

static void select_effects(const TableBatch *table, RecordKind kind, bool is_deferred, GPtrArray *effects)
{
    g_ptr_array_set_size(effects, 0);
    for (guint i = 0; i < table->effects->len; i++) {
        const Effect *effect = table->effects->pdata[i];
        if (effect->kind == kind && effect->is_deferred == is_deferred) {
            g_ptr_array_add(effects, table->effects->pdata[i]);
        }
    }
    if (kind != RECORD_INSERT && table->target_table->has_key_index && effects->len > 1) {
        sort_by_origin(table->target_table, effects);
    }
    if (kind != RECORD_INSERT && table->target_table->table->key_is_loose) {
        g_ptr_array_sort(effects, compare_nulls);
    }
}

bool batch_visit(const Batch *batch, BatchPart part, EffectsVisitor visit, void *context, GError **error)
{
    /* A key must be given up before another row can take it. */
    static const RecordKind order[] = {RECORD_DELETE, RECORD_UPDATE, RECORD_INSERT};
    g_autoptr(GPtrArray) effects = g_ptr_array_new();

    for (size_t step = 0; step < G_N_ELEMENTS(order); step++) {
        for (guint i = 0; i < batch->tables->len; i++) {
            select_effects(batch->tables->pdata[i], order[step], part == BATCH_DEFERRED, effects);
            for (guint start = 0; start < effects->len;) {
                const GPtrArray alike = {effects->pdata + start, count_alike(effects, start)};
                if (!visit(context, &alike, error)) {
                    return false;
                }
                start += alike.len;
            }
        }
    }
    return true;
}
