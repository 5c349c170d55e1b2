#include "target/state.h"

#include "target/target.h"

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

bool state_error_moved(GError **error)
{
    return error_set(error, ERROR_RETRY, "someone else has moved the target's position");
}

bool state_error_deleted(GError **error)
{
    return error_set(error, ERROR_RETRY, "the position has just been deleted");
}

bool state_error_other_spoke(const Target *target, const char *spoke, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the target belongs to spoke %s", spoke);
    return error_hint(error,
                      "give each spoke a database of its own; if this one was renamed or copied, have its tables "
                      "copied again, on the target: DELETE FROM %spositions",
                      target->driver->state->table_prefix);
}

bool state_error_other_origin(const Target *target, GError **error)
{
    error_set(error, ERROR_PROBLEM,
              "the target is fed by another hub's source that is also named %s, and a table has one source",
              target->source);
    return error_hint(error,
                      "rename one of the sources; if this one replaces the other, have its tables copied again, on "
                      "the target: DELETE FROM %spositions WHERE source = '%s'",
                      target->driver->state->table_prefix, target->source);
}
