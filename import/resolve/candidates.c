#include "import/resolve/candidates.h"

#include <string.h>

#define ANY_CHARACTERS "\x01"

/* Names without repeats. */
typedef struct {
    Arena *arena;
    GPtrArray *names;
    GHashTable *known;
} NameSet;

static NameSet name_set_new(Arena *arena)
{
    return (NameSet){arena, arena_list(arena), arena_table(arena)};
}

static void name_set_add(NameSet *set, PrmName name)
{
    g_autofree char *key = g_strconcat(name.schema, "\n", name.table, NULL);

    if (!g_hash_table_contains(set->known, key)) {
        PrmName *kept = ARENA_ARRAY(set->arena, PrmName, 1);

        *kept = name;
        g_hash_table_add(set->known, arena_text(set->arena, g_steal_pointer(&key)));
        g_ptr_array_add(set->names, kept);
    }
}

/* A part that TARGET turns into `part`, or into a name that this wildcard matches. NULL if there is none. */
static const char *part_before(Arena *arena, const char *part, const char *source, const char *target)
{
    const char *star = strchr(target, '*');

    if (star == NULL) {
        return prm_part_matches(part, target) ? source : NULL;
    }
    const size_t lead = (size_t)(star - target);
    const size_t added = strlen(target) - 1;
    return strlen(part) > added && prm_part_matches(target, part) ? arena_copy(arena, part + lead, strlen(part) - added)
                                                                  : NULL;
}

/* The names and wildcards that matter before the stage: its own, and those that it turns into `later` ones. */
static GPtrArray *names_before(Arena *arena, const PrmStage *stage, const GPtrArray *later)
{
    NameSet set = name_set_new(arena);

    for (guint i = 0; i < stage->selections->len; i++) {
        name_set_add(&set, ((const PrmSelection *)stage->selections->pdata[i])->source);
    }
    for (guint i = 0; i < stage->process->exclusions->len; i++) {
        name_set_add(&set, ((const PrmPattern *)stage->process->exclusions->pdata[i])->name);
    }
    for (guint i = 0; later != NULL && i < stage->wildcards->len; i++) {
        const PrmSelection *selection = stage->wildcards->pdata[i];

        for (guint k = 0; k < later->len && set.names->len <= CANDIDATES_MAX; k++) {
            const PrmName *name = later->pdata[k];
            const char *schema = part_before(arena, name->schema, selection->source.schema, selection->target.schema);
            const char *table = part_before(arena, name->table, selection->source.table, selection->target.table);

            if (schema != NULL && table != NULL) {
                name_set_add(&set, (PrmName){"*", schema, table});
            }
        }
    }
    return set.names;
}

static const char *stand_in(Arena *arena, const char *part)
{
    return g_strdelimit(arena_text(arena, g_strdup(part)), "*?", ANY_CHARACTERS[0]);
}

GPtrArray *candidates_find(Arena *arena, const GPtrArray *routes, const char *catalog)
{
    NameSet patterns = name_set_new(arena);
    NameSet schemas = name_set_new(arena);
    NameSet candidates = name_set_new(arena);

    for (guint i = 0; i < routes->len; i++) {
        const PrmRoute *route = routes->pdata[i];
        g_autoptr(Arena) scratch = arena_new();
        const GPtrArray *names = NULL;

        for (guint k = route->count; k > 0; k--) {
            names = names_before(scratch, route->stages[k - 1], names);
        }
        for (guint k = 0; names != NULL && k < names->len; k++) {
            const PrmName *name = names->pdata[k];

            name_set_add(&patterns, (PrmName){catalog, arena_format(arena, "%s", name->schema),
                                              arena_format(arena, "%s", name->table)});
            name_set_add(&schemas, (PrmName){catalog, stand_in(arena, name->schema), ""});
        }
    }
    for (guint i = 0; i < patterns.names->len && candidates.names->len <= CANDIDATES_MAX; i++) {
        const PrmName *pattern = patterns.names->pdata[i];

        for (guint k = 0; k < schemas.names->len; k++) {
            const char *schema = ((const PrmName *)schemas.names->pdata[k])->schema;

            if (prm_part_matches(pattern->schema, schema)) {
                name_set_add(&candidates, (PrmName){catalog, schema, stand_in(arena, pattern->table)});
            }
        }
    }
    return candidates.names;
}

PrmName candidate_pattern(Arena *arena, const PrmName *candidate)
{
    return (PrmName){candidate->catalog,
                     g_strdelimit(arena_text(arena, g_strdup(candidate->schema)), ANY_CHARACTERS, '*'),
                     g_strdelimit(arena_text(arena, g_strdup(candidate->table)), ANY_CHARACTERS, '*')};
}
