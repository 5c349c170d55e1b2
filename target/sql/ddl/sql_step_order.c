#include "target/sql/ddl/sql_step_order.h"

#include "proto/message.h"
#include "target/sql/ddl/sql_own_names.h"

Pb__SqlDdlStep *sql_step_new(Pb__SqlDdlStep__Action action, const char *subject, const char *table, const char *column,
                             const char *new_name)
{
    Pb__SqlDdlStep *step = MESSAGE_NEW(sql_ddl_step);

    step->action = action;
    message_take_text(&step->subject, g_strdup(subject));
    message_take_text(&step->table, g_strdup(table));
    message_take_text(&step->column, g_strdup(column));
    message_take_text(&step->new_name, g_strdup(new_name));
    return step;
}

static char **old_name(Pb__SqlDdlStep *step)
{
    return step->column[0] != '\0' ? &step->column : &step->table;
}

/* The rename that needs the name which `step` gives up, or NULL. */
static Pb__SqlDdlStep *find_successor(const SqlTarget *target, GHashTable *by_new_name, Pb__SqlDdlStep *step)
{
    g_autofree char *key = sql_name_key(target->dialect, *old_name(step));

    return g_hash_table_lookup(by_new_name, key);
}

/* Returns the rename to a spare name, and makes `step` start from that name. */
static Pb__SqlDdlStep *move_aside(const SqlTarget *target, Pb__SqlDdlStep *step)
{
    char *spare = sql_own_name(target, OWN_NAME_SPARE, "%s", *old_name(step));
    Pb__SqlDdlStep *first = sql_step_new(step->column[0] != '\0' ? PB__SQL_DDL_STEP__ACTION__RENAME_COLUMN
                                                                 : PB__SQL_DDL_STEP__ACTION__RENAME_TABLE,
                                         step->subject, step->table, step->column, spare);

    message_take_text(old_name(step), spare);
    return first;
}

/* Dropping a table takes time. If another replaces it, it is dropped last, so that readers hardly miss its name. */
static void order_drop(const SqlTarget *target, Pb__SqlDdlStep *drop, Pb__SqlDdlStep *successor, GPtrArray *steps,
                       GPtrArray *last)
{
    if (successor == NULL || drop->column[0] != '\0' || drop->is_manual || !target->dialect->ddl->commits_by_itself) {
        g_ptr_array_add(steps, drop);
        return;
    }
    Pb__SqlDdlStep *aside = move_aside(target, drop);
    if (target->dialect->ddl->swaps_tables) {
        message_take_text(&successor->spare_name, g_strdup(aside->new_name));
        message_free(aside);
    } else {
        g_ptr_array_add(steps, aside);
    }
    g_ptr_array_add(last, drop);
}

void sql_steps_order(const SqlTarget *target, const GPtrArray *drops, const GPtrArray *renames, GPtrArray *steps)
{
    g_autoptr(GHashTable) by_new_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *last = g_ptr_array_new();

    for (guint i = 0; i < renames->len; i++) {
        Pb__SqlDdlStep *rename = message_copy(renames->pdata[i]);

        g_ptr_array_add(last, rename);
        g_hash_table_insert(by_new_name, sql_name_key(target->dialect, rename->new_name), rename);
    }
    for (guint i = 0; i < drops->len; i++) {
        Pb__SqlDdlStep *drop = message_copy(drops->pdata[i]);
        order_drop(target, drop, find_successor(target, by_new_name, drop), steps, last);
    }
    /* A name that changes only its case is its own successor. */
    for (guint i = 0; i < renames->len; i++) {
        if (find_successor(target, by_new_name, last->pdata[i]) != NULL) {
            g_ptr_array_add(steps, move_aside(target, last->pdata[i]));
        }
    }
    g_ptr_array_extend_and_steal(steps, last);
}
