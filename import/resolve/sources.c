#include "import/resolve/sources.h"

#include "config/agent_name.h"
#include "import/resolve/candidates.h"
#include "import/resolve/delivery.h"

#define DEFAULT_SOURCE_NAME "hq"

/* The routes that start at one database. */
typedef struct {
    const char *database; /* NULL until an Extract names it */
    GPtrArray *routes;
    GPtrArray *extracts;
    GPtrArray *catalogs;
} RouteGroup;

static RouteGroup *find_group(Arena *arena, GPtrArray *groups, const char *database)
{
    for (guint i = 0; i < groups->len; i++) {
        RouteGroup *group = groups->pdata[i];

        if (database == NULL || group->database == NULL || g_str_equal(group->database, database)) {
            group->database = database != NULL ? database : group->database;
            return group;
        }
    }
    RouteGroup *group = ARENA_ARRAY(arena, RouteGroup, 1);
    *group = (RouteGroup){database, arena_list(arena), arena_list(arena), arena_list(arena)};
    g_ptr_array_add(groups, group);
    return group;
}

static void add_route(Arena *arena, GPtrArray *groups, PrmRoute *route)
{
    const PrmStage *first = route->stages[0];
    RouteGroup *group = find_group(arena, groups, first->process->is_replicat ? NULL : first->process->database);

    g_ptr_array_add(group->routes, route);
    if (!g_ptr_array_find(group->extracts, first->process, NULL)) {
        g_ptr_array_add(group->extracts, (void *)first->process);
    }
    for (guint i = 0; i < first->selections->len; i++) {
        const char *catalog = ((const PrmSelection *)first->selections->pdata[i])->source.catalog;

        if (prm_part_is_exact(catalog)) {
            texts_add_once(group->catalogs, catalog);
        }
    }
}

static const char *choose_name(Arena *arena, const RouteGroup *group, const char *catalog, GHashTable *taken)
{
    const PrmProcess *first = group->extracts->pdata[0];
    const char *stem = group->catalogs->len > 1 && agent_name_is_valid(catalog, SOURCE_NAME_MAX_BYTES) ? catalog
                       : first->is_replicat ? DEFAULT_SOURCE_NAME
                                            : first->name;
    const char *name = arena_text(arena, g_ascii_strdown(stem, -1));

    for (guint number = 2; !g_hash_table_add(taken, (void *)name); number++) {
        name = arena_format(arena, "%s%u", DEFAULT_SOURCE_NAME, number);
    }
    return name;
}

static bool is_excluded(const PrmProcess *process, const PrmName *name)
{
    for (guint i = 0; i < process->exclusions->len; i++) {
        if (prm_name_matches(&((const PrmPattern *)process->exclusions->pdata[i])->name, name)) {
            return true;
        }
    }
    return false;
}

static void add_sequences(Importer *importer, ImportedSource *source, const PrmProcess *process)
{
    for (guint i = 0; i < process->sequences->len; i++) {
        const PrmPattern *sequence = process->sequences->pdata[i];
        const PrmName name = {source->catalog, sequence->name.schema, sequence->name.table};
        const char *spelling = prm_name_spelling(importer->arena, &name);
        g_autoptr(GError) problem = NULL;

        if (!prm_name_matches(&sequence->name, &name) || is_excluded(process, &name)) {
            continue;
        }
        if (prm_name_check(&name, &problem)) {
            texts_add_once(source->sequences, spelling);
        } else {
            importer_leave_out(importer, sequence->place, spelling, problem);
        }
    }
}

static ImportedSource *source_new(Importer *importer, const RouteGroup *group, const char *catalog, GHashTable *taken)
{
    Arena *arena = importer->arena;
    ImportedSource *source = ARENA_ARRAY(arena, ImportedSource, 1);

    *source = (ImportedSource){choose_name(arena, group, catalog, taken),
                               catalog,
                               group->extracts,
                               arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref),
                               candidates_find(arena, group->routes, catalog),
                               arena_list(arena),
                               arena_list(arena)};
    for (guint i = 0; i < group->routes->len; i++) {
        g_hash_table_add(source->routes, group->routes->pdata[i]);
    }
    for (guint i = 0; i < group->extracts->len; i++) {
        add_sequences(importer, source, group->extracts->pdata[i]);
    }
    return source;
}

static bool brings_anything(Importer *importer, const GPtrArray *sources, const PrmRoute *route)
{
    for (guint i = 0; i < sources->len; i++) {
        const ImportedSource *source = sources->pdata[i];

        for (guint k = 0; g_hash_table_contains(source->routes, route) && k < source->candidates->len; k++) {
            g_autoptr(Arena) scratch = arena_new();

            if (delivery_follow(importer, scratch, route, source->candidates->pdata[k]) != NULL) {
                return true;
            }
        }
    }
    return false;
}

static void drop_idle_routes(Importer *importer, const GPtrArray *sources, PrmSite *site)
{
    for (guint i = site->routes->len; i > 0 && site->routes->len > 1; i--) {
        if (!brings_anything(importer, sources, site->routes->pdata[i - 1])) {
            g_ptr_array_remove_index(site->routes, i - 1);
        }
    }
}

GPtrArray *sources_find(Importer *importer, const GPtrArray *sites, GError **error)
{
    Arena *arena = importer->arena;
    GPtrArray *groups = arena_list(arena);
    GPtrArray *sources = arena_list(arena);
    GHashTable *taken = arena_table(arena);
    size_t candidate_count = 0;

    for (guint i = 0; i < sites->len; i++) {
        const PrmSite *site = sites->pdata[i];

        g_hash_table_add(taken, (void *)site->replicat->name);
        for (guint k = 0; k < site->routes->len; k++) {
            add_route(arena, groups, site->routes->pdata[k]);
        }
    }
    for (guint i = 0; i < groups->len; i++) {
        const RouteGroup *group = groups->pdata[i];

        for (guint k = 0; k < MAX(group->catalogs->len, 1); k++) {
            ImportedSource *source =
                source_new(importer, group, group->catalogs->len > 0 ? group->catalogs->pdata[k] : "*", taken);

            g_ptr_array_add(sources, source);
            candidate_count += source->candidates->len;
            if (candidate_count > CANDIDATES_MAX) {
                error_set(error, ERROR_CONFIG, "the files have over %d tables and wildcards", CANDIDATES_MAX);
                return NULL;
            }
        }
    }
    for (guint i = 0; i < sites->len; i++) {
        drop_idle_routes(importer, sources, sites->pdata[i]);
    }
    return sources;
}

const PrmPattern *source_find_sequence(const ImportedSource *source, const PrmName *name)
{
    for (guint i = 0; i < source->extracts->len; i++) {
        const GPtrArray *sequences = ((const PrmProcess *)source->extracts->pdata[i])->sequences;

        for (guint k = 0; k < sequences->len; k++) {
            if (prm_name_matches(&((const PrmPattern *)sequences->pdata[k])->name, name)) {
                return sequences->pdata[k];
            }
        }
    }
    return NULL;
}
