#include "target/state.h"

#include <string.h>

static const char *const STATE_NAMES[] = {
    [TABLE_NEEDS_LOAD] = "awaiting", [TABLE_LIVE] = "live", [TABLE_RETIRED] = "retired"};

const char *table_state_name(TableState state)
{
    return STATE_NAMES[state];
}

TableState table_state_from_name(const char *name)
{
    return strcmp(name, STATE_NAMES[TABLE_LIVE]) == 0      ? TABLE_LIVE
           : strcmp(name, STATE_NAMES[TABLE_RETIRED]) == 0 ? TABLE_RETIRED
                                                           : TABLE_NEEDS_LOAD;
}

void stored_table_state_clear(StoredTableState *table)
{
    g_free(table->source);
    g_free(table->schema);
    g_free(table->name);
    g_free(table->source_label);
}

static void stored_table_state_free(void *table)
{
    stored_table_state_clear(table);
    g_free(table);
}

GHashTable *stored_table_states_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, stored_table_state_free);
}
