#include "import/parse/process.h"

PrmProcess *prm_process_new(Arena *arena, const char *name, PrmPlace place)
{
    PrmProcess *process = ARENA_ARRAY(arena, PrmProcess, 1);

    *process = (PrmProcess){name,
                            place,
                            .inputs = arena_list(arena),
                            .stages = arena_list(arena),
                            .exclusions = arena_list(arena),
                            .sequences = arena_list(arena)};
    prm_process_add_stage(arena, process);
    return process;
}

PrmStage *prm_process_add_stage(Arena *arena, PrmProcess *process)
{
    PrmStage *stage = ARENA_ARRAY(arena, PrmStage, 1);

    *stage = (PrmStage){process, "", "", false, arena_list(arena), arena_table(arena), arena_list(arena)};
    g_ptr_array_add(process->stages, stage);
    return stage;
}

void prm_stage_add(Arena *arena, PrmStage *stage, PrmSelection *selection)
{
    const char *table = selection->source.table;
    GPtrArray *list =
        prm_name_is_exact(&selection->source) ? g_hash_table_lookup(stage->by_table, table) : stage->wildcards;

    if (list == NULL) {
        list = arena_list(arena);
        g_hash_table_insert(stage->by_table, (void *)table, list);
    }
    g_ptr_array_add(list, selection);
    g_ptr_array_add(stage->selections, selection);
}

static void add_matches(GPtrArray *found, const GPtrArray *selections, const PrmName *name)
{
    for (guint i = 0; selections != NULL && i < selections->len; i++) {
        if (prm_name_matches(&((const PrmSelection *)selections->pdata[i])->source, name)) {
            g_ptr_array_add(found, selections->pdata[i]);
        }
    }
}

GPtrArray *prm_stage_find(Arena *arena, const PrmStage *stage, const PrmName *name)
{
    const PrmProcess *process = stage->process;
    GPtrArray *found = arena_list(arena);

    add_matches(found, g_hash_table_lookup(stage->by_table, name->table), name);
    const guint exact_count = found->len;
    add_matches(found, stage->wildcards, name);
    const bool has_wildcard = found->len > exact_count;

    for (guint i = 0; found->len > 0 && i < process->exclusions->len; i++) {
        const PrmPattern *exclusion = process->exclusions->pdata[i];

        if ((exclusion->stage == NULL || exclusion->stage == stage) && prm_name_matches(&exclusion->name, name)) {
            /* Excluding a table by name from a wildcard is the usual way to give it a statement of its own. */
            const bool spares_exact =
                process->excludes_only_wildcards || (has_wildcard && prm_name_is_exact(&exclusion->name));
            g_ptr_array_set_size(found, spares_exact ? (gint)exact_count : 0);
        }
    }
    return found;
}
