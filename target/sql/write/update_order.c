#include "target/sql/write/update_order.h"

#include <xxhash.h>

/* Identities are compared by their hashes. A collision only adds a condition to the order. */
typedef struct Move {
    uint64_t from;
    uint64_t to;
    Effect *effect;
    struct Move *twin; /* another move from the same identity */
    bool is_waiting;   /* for the moves from its new identity */
} Move;

static guint matched_count(const Effect *effect)
{
    const TargetTable *table = effect->owner->target_table;

    return effect_has_whole_key(effect) ? table->key_count : table->identity->len;
}

static const Value *new_value(const Effect *effect, guint place)
{
    const Value *value = &effect->row[index_at(effect->owner->target_table->identity, place)];

    return value->kind != VALUE_ABSENT ? value : &effect->origin[place];
}

bool update_moves_row(const Effect *effect)
{
    const TableBatch *table = effect->owner;

    for (guint place = matched_count(effect); place-- > 0;) {
        if (table->is_changed[index_at(table->target_table->identity, place)] &&
            !value_equal(&effect->origin[place], new_value(effect, place))) {
            return true;
        }
    }
    return false;
}

static uint64_t hash_value(const Value *value, uint64_t hash)
{
    return XXH3_64bits_withSeed(value->text, value->length, hash + value->kind);
}

static Move describe_move(Effect *effect)
{
    Move move = {.effect = effect};

    for (guint place = matched_count(effect); place-- > 0;) {
        move.from = hash_value(&effect->origin[place], move.from);
        move.to = hash_value(new_value(effect, place), move.to);
    }
    return move;
}

static int compare_absent_values(const void *left, const void *right)
{
    const Effect *first = *(Effect *const *)left;
    const Effect *second = *(Effect *const *)right;
    int order = 0;

    for (size_t i = 0; order == 0 && i < first->owner->target_table->table->n_columns; i++) {
        order = (first->row[i].kind == VALUE_ABSENT) - (second->row[i].kind == VALUE_ABSENT);
    }
    return order;
}

static bool is_sorted_by_absent_values(const GPtrArray *effects)
{
    for (guint i = 1; i < effects->len; i++) {
        if (compare_absent_values(&effects->pdata[i - 1], &effects->pdata[i]) > 0) {
            return false;
        }
    }
    return true;
}

/* Adds the move to `order`, after those that it waits for. `by_origin` has the moves that are not yet there, and this
 * one is the first of its twins. It does not recurse, because a chain can be as long as the batch. */
static bool add_chain(Move *first, GHashTable *by_origin, GPtrArray *order)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();

    g_ptr_array_add(waiting, first);
    while (waiting->len > 0) {
        Move *move = waiting->pdata[waiting->len - 1];
        Move *blocker = move->to != move->from ? g_hash_table_lookup(by_origin, &move->to) : NULL;

        move->is_waiting = true;
        if (blocker != NULL && blocker->is_waiting) {
            return false;
        }
        if (blocker != NULL) {
            g_ptr_array_add(waiting, blocker);
            continue;
        }
        g_ptr_array_add(order, move->effect);
        g_ptr_array_remove_index(waiting, waiting->len - 1);
        if (move->twin != NULL) {
            g_hash_table_insert(by_origin, &move->from, move->twin);
        } else {
            g_hash_table_remove(by_origin, &move->from);
        }
    }
    return true;
}

static bool add_moves(GArray *moves, GPtrArray *order)
{
    g_autoptr(GHashTable) by_origin = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint i = 0; i < moves->len; i++) {
        Move *move = &g_array_index(moves, Move, i);
        move->twin = g_hash_table_lookup(by_origin, &move->from);
        g_hash_table_insert(by_origin, &move->from, move);
    }
    for (guint i = 0; i < moves->len; i++) {
        Move *move = g_hash_table_lookup(by_origin, &g_array_index(moves, Move, i).from);
        if (move != NULL && !add_chain(move, by_origin, order)) {
            return false;
        }
    }
    return true;
}

GPtrArray *update_order_find(const GPtrArray *effects)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(effects->len);
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));

    for (guint i = 0; i < effects->len; i++) {
        if (update_moves_row(effects->pdata[i])) {
            const Move move = describe_move(effects->pdata[i]);
            g_array_append_val(moves, move);
        } else {
            g_ptr_array_add(order, effects->pdata[i]);
        }
    }
    if (!is_sorted_by_absent_values(order)) {
        g_ptr_array_sort(order, compare_absent_values);
    }
    return moves->len == 0 || add_moves(moves, order) ? g_steal_pointer(&order) : NULL;
}
