#include "capture/plan/table_hashes.h"

#include "plan/table.h"

#include <xxhash.h>

static uint64_t hash_columns(const Pb__Table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        g_string_append_printf(text, " column %u %u %d %s", column->attnum, column->type_oid, column->typmod,
                               column->name);
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        g_string_append_printf(text, " unsent %s", table->unsent[i]);
    }
    return XXH3_64bits(text->str, text->len);
}

static uint64_t hash_for_load(const Pb__Table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_append_printf(text, "table %u", table->oid);
    for (size_t i = 0; i < table->n_columns; i++) {
        g_string_append(text, table->columns[i]->layout);
    }
    /* Until capture saw a change of the key, spokes merged changes by a key that may no longer have been unique. */
    for (size_t i = 0; i < table->n_key; i++) {
        g_string_append_printf(text, " key %u %d", table->key[i], table->key_is_loose);
    }
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        const Pb__Leaf *leaf = table->on_source->leaves[i];
        g_string_append_printf(text, " leaf %u %" G_GUINT64_FORMAT, leaf->oid, leaf->history);
    }
    /* Between two readings, its chunks may have been compressed and decompressed again. */
    if (table->on_source->hypertable != 0) {
        g_string_append_printf(text, " hypertable %u", table->on_source->hypertable);
    }
    for (size_t i = 0; i < table->routing->n_links; i++) {
        const Pb__TableLink *link = table->routing->links[i];

        g_string_append_printf(text, " kin %u %d", link->anchor, link->is_parent);
        for (size_t k = 0; k < link->n_own; k++) {
            g_string_append_printf(text, " %u=%u", link->own[k], link->theirs[k]);
        }
    }
    g_autofree char *mapping = table_mapping_text(table);
    g_string_append(text, mapping);
    return XXH3_64bits(text->str, text->len);
}

void table_set_hashes(Pb__Table *table)
{
    table->column_hash = hash_columns(table);
    table->load_hash = hash_for_load(table) + table->on_source->load_hash_offset;
}

void table_keep_load_hash(Pb__Table *table, uint64_t load_hash)
{
    table->on_source->load_hash_offset = load_hash - hash_for_load(table);
    table_set_hashes(table);
}

bool table_differs_only_in_structure(const Pb__Table *table, const Pb__Table *before)
{
    return table->structure != before->structure && table->column_hash == before->column_hash &&
           table->load_hash == before->load_hash && table->problem[0] == '\0' && !before->change->is_lost;
}
