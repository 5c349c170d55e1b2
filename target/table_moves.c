#include "target/table_moves.h"

#include "plan/capture_config.h"
#include "plan/table.h"

static bool is_dropped(const Pb__Cut *cut, uint32_t oid)
{
    bool dropped = false;

    for (size_t i = 0; i < cut->n_dropped; i++) {
        dropped = dropped || cut->dropped[i] == oid;
    }
    return dropped;
}

/* Maps a source's OID to its entry. A table that could not be renamed has left a retired entry with the same OID. */
static GHashTable *find_current_entries(GHashTable *stored)
{
    GHashTable *entries = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    StoredTableState *entry = NULL;

    g_hash_table_iter_init(&each, stored);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        void *oid = GUINT_TO_POINTER(entry->source_oid);

        if (entry->is_ours && (entry->state != TABLE_RETIRED || !g_hash_table_contains(entries, oid))) {
            g_hash_table_insert(entries, oid, entry);
        }
    }
    return entries;
}

/* `occupied` is the set of stored labels that stay. A table that cannot move adds its own label to it. */
static void remove_blocked(Target *target, const TableMover *mover, GArray *moves, GHashTable *occupied)
{
    for (guint i = 0; i < moves->len;) {
        const TableMove *move = &g_array_index(moves, TableMove, i);
        if (g_hash_table_contains(occupied, move->table->label) ||
            (mover->accepts != NULL && !mover->accepts(target, move))) {
            g_hash_table_add(occupied, (void *)move->label);
            g_array_remove_index(moves, i);
            i = 0;
        } else {
            i++;
        }
    }
}

/* A table that uses another's row type is usually the newer one, and must be dropped first. */
static int newest_first(const void *left, const void *right, void *stored)
{
    const uint32_t one = ((const StoredTableState *)g_hash_table_lookup(stored, left))->relation_oid;
    const uint32_t other = ((const StoredTableState *)g_hash_table_lookup(stored, right))->relation_oid;

    return (one < other) - (one > other);
}

GArray *table_moves_plan(Target *target, const Pb__Cut *cut, GHashTable *stored, const TableMover *mover,
                         bool *has_changed, GError **error)
{
    g_autoptr(GHashTable) tables = tables_by_oid(cut->plan);
    g_autoptr(GHashTable) occupied = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) current = find_current_entries(stored);
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(TableMove));
    g_autoptr(GList) labels = g_list_sort_with_data(g_hash_table_get_keys(stored), newest_first, stored);

    for (const GList *each = labels; each != NULL; each = each->next) {
        TableMove move = {.label = each->data, .stored = g_hash_table_lookup(stored, each->data)};
        bool is_gone = false;
        void *oid = GUINT_TO_POINTER(move.stored->source_oid);

        move.table = g_hash_table_lookup(current, oid) == move.stored ? g_hash_table_lookup(tables, oid) : NULL;
        if (move.stored->is_ours && is_dropped(cut, move.stored->source_oid) &&
            !mover->drop(target, move.label, move.stored, &is_gone, error)) {
            return NULL;
        }
        /* If only `target` has changed in the configuration, this is another table and not a rename. */
        if (move.table != NULL && strcmp(move.table->label, move.label) != 0 &&
            strcmp(table_source(move.table).label, move.stored->source_label) != 0) {
            g_array_append_val(moves, move);
        } else if (!is_gone) {
            g_hash_table_add(occupied, (void *)move.label);
        }
        *has_changed = *has_changed || is_gone;
    }
    remove_blocked(target, mover, moves, occupied);
    *has_changed = *has_changed || moves->len > 0;
    return g_steal_pointer(&moves);
}
