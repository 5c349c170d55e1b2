#include "import/resolve/routes.h"

#include <string.h>

typedef struct {
    Importer *importer;
    GPtrArray *stages; /* of all Extracts */
    GPtrArray *replicats;
    GHashTable *providers; /* for each process, a list of the stages that it may read */
} TrailGraph;

static GPtrArray *providers_of(const TrailGraph *graph, const PrmProcess *process)
{
    return g_hash_table_lookup(graph->providers, process);
}

/* The stages that the process is said to read, by their trail or by their Extract. */
static GPtrArray *named_stages(const TrailGraph *graph, const PrmProcess *process)
{
    GPtrArray *by_trail = arena_list(graph->importer->arena);
    GPtrArray *by_name = arena_list(graph->importer->arena);

    for (guint i = 0; i < graph->stages->len; i++) {
        PrmStage *stage = graph->stages->pdata[i];

        if (stage->process != process && texts_have(process->inputs, stage->process->name)) {
            g_ptr_array_add(by_name, stage);
        } else if (stage->process != process && texts_have(process->inputs, stage->trail)) {
            g_ptr_array_add(by_trail, stage);
        }
    }
    if (process->inputs->len > 0 && graph->stages->len > 0 && by_name->len + by_trail->len == 0) {
        importer_note(graph->importer, process->place,
                      "no Extract in the files writes the trail that %s is said to read", process->name);
    }
    return by_name->len > 0 ? by_name : by_trail;
}

static bool may_be_pump(const PrmProcess *process)
{
    bool writes_locally = false;

    for (guint i = 0; i < process->stages->len; i++) {
        const PrmStage *stage = process->stages->pdata[i];

        writes_locally = writes_locally || (!stage->is_remote && stage->selections->len > 0);
    }
    return process->passes_through || (!process->reads_redo && !writes_locally);
}

static bool may_take_from(Arena *arena, const PrmProcess *process, const PrmStage *provider)
{
    for (guint i = 0; i < provider->selections->len; i++) {
        const PrmSelection *written = provider->selections->pdata[i];
        const PrmName name = prm_name_rename(arena, &written->source, &written->target);

        for (guint k = 0; k < process->stages->len; k++) {
            const GPtrArray *selections = ((const PrmStage *)process->stages->pdata[k])->selections;

            for (guint m = 0; m < selections->len; m++) {
                if (prm_names_may_overlap(&((const PrmSelection *)selections->pdata[m])->source, &name)) {
                    return true;
                }
            }
        }
    }
    return false;
}

/* A pump usually reads a trail on its own host, which may have the same name as the remote ones. An Extract that has no
 * table in common with any such trail reads the database. */
static GPtrArray *find_providers_of_extract(const TrailGraph *graph, const PrmProcess *process)
{
    g_autoptr(Arena) scratch = arena_new();
    GPtrArray *named = named_stages(graph, process);
    const GPtrArray *possible = named->len > 0 ? named : may_be_pump(process) ? graph->stages : NULL;
    GPtrArray *local = arena_list(graph->importer->arena);
    GPtrArray *remote = arena_list(graph->importer->arena);

    for (guint i = 0; possible != NULL && i < possible->len; i++) {
        PrmStage *stage = possible->pdata[i];

        if (!stage->is_remote && !may_be_pump(stage->process)) {
            if (process->passes_through || named->len > 0 || may_take_from(scratch, process, stage)) {
                g_ptr_array_add(local, stage);
            }
        } else if (process->passes_through && !stage->process->passes_through) {
            g_ptr_array_add(remote, stage);
        }
    }
    return local->len > 0 ? local : named->len > 0 ? named : remote;
}

/* The trails that no pump reads. */
static GPtrArray *final_stages(const TrailGraph *graph)
{
    GPtrArray *found = arena_list(graph->importer->arena);
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < graph->stages->len; i++) {
        const GPtrArray *providers = providers_of(graph, ((const PrmStage *)graph->stages->pdata[i])->process);

        for (guint k = 0; k < providers->len; k++) {
            g_hash_table_add(read, providers->pdata[k]);
        }
    }
    for (guint i = 0; i < graph->stages->len; i++) {
        if (!g_hash_table_contains(read, graph->stages->pdata[i])) {
            g_ptr_array_add(found, graph->stages->pdata[i]);
        }
    }
    return found->len > 0 ? found : graph->stages;
}

/* What is left of a name without the usual word for the kind of process, such as "east" of "pmp_east". */
static const char *site_of_name(const char *name)
{
    static const char *const kinds[] = {"replicat", "pump", "repl", "dpmp", "rep", "pmp", "dmp",
                                        "ext",      "dp",   "rp",   "pm",   "p",   "r",   "e"};

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(name, kinds[i])) {
            name += strlen(kinds[i]);
            return name + strspn(name, "_");
        }
    }
    return name;
}

static bool is_host(const char *host, const char *name)
{
    return name[0] != '\0' && strcspn(host, ".") == strcspn(name, ".:/") &&
           strncmp(host, name, strcspn(host, ".")) == 0;
}

static bool has_host_of(const PrmStage *stage, const PrmProcess *replicat)
{
    return (replicat->database != NULL && is_host(stage->host, replicat->database)) ||
           is_host(stage->host, replicat->name) || is_host(stage->host, site_of_name(replicat->name));
}

static bool has_name_of(const PrmStage *stage, const PrmProcess *replicat)
{
    const char *site = site_of_name(replicat->name);

    return site[0] != '\0' && (g_str_equal(site, site_of_name(stage->process->name)) ||
                               g_str_equal(site, site_of_name(stage->trail)) || g_str_equal(site, stage->trail));
}

/* Keeps the stages that go to the Replicat's host, or else those that are named after the same site. */
static GPtrArray *narrow_by_names(const TrailGraph *graph, const PrmProcess *replicat, GPtrArray *stages)
{
    bool (*const tests[])(const PrmStage *, const PrmProcess *) = {has_host_of, has_name_of};

    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        GPtrArray *kept = arena_list(graph->importer->arena);

        for (guint k = 0; k < stages->len; k++) {
            if (tests[i](stages->pdata[k], replicat)) {
                g_ptr_array_add(kept, stages->pdata[k]);
            }
        }
        if (kept->len == 1 && stages->len > 1) {
            const PrmStage *stage = kept->pdata[0];

            importer_note(
                graph->importer, replicat->place,
                "%s is taken to read the trail %s of %s, because %s; if not, add the line: -- trailhub: reads NAME",
                replicat->name, stage->trail, stage->process->name,
                i == 0 ? "of its RMTHOST" : "their names are alike");
        }
        stages = kept->len > 0 ? kept : stages;
    }
    return stages;
}

/* `route` has its stages from the Replicat backwards. */
static bool add_routes(const TrailGraph *graph, PrmSite *site, PrmRoute route, const PrmStage *stage, GError **error)
{
    const GPtrArray *providers = providers_of(graph, stage->process);

    if (route.count == ROUTE_MAX_STAGES || site->routes->len == ROUTES_MAX) {
        place_error(error, site->replicat->place, "the trails to %s go in a circle, or through too many Extracts",
                    site->replicat->name);
        return error_hint(error, "add to the file of each pump and Replicat the line: -- trailhub: reads NAME");
    }
    route.stages[route.count++] = stage;
    for (guint i = 0; i < providers->len; i++) {
        if (!add_routes(graph, site, route, providers->pdata[i], error)) {
            return false;
        }
    }
    if (providers->len == 0) {
        PrmRoute *forwards = ARENA_ARRAY(graph->importer->arena, PrmRoute, 1);

        for (; forwards->count < route.count; forwards->count++) {
            forwards->stages[forwards->count] = route.stages[route.count - 1 - forwards->count];
        }
        g_ptr_array_add(site->routes, forwards);
    }
    return true;
}

static PrmProcess *stand_in_replicat(Importer *importer, PrmPlace place)
{
    PrmProcess *replicat = prm_process_new(importer->arena, "site", place);
    PrmSelection *all = ARENA_ARRAY(importer->arena, PrmSelection, 1);

    *all = (PrmSelection){NULL, place, {"*", "*", "*"}, {"*", "*", "*"}, arena_list(importer->arena), .is_used = true};
    replicat->is_replicat = true;
    prm_stage_add(importer->arena, replicat->stages->pdata[0], all);
    importer_note(importer, place, "the files have no Replicat, so a spoke called site gets all that is captured");
    return replicat;
}

GPtrArray *sites_find(Importer *importer, const GPtrArray *processes, GError **error)
{
    Arena *arena = importer->arena;
    g_autoptr(GHashTable) providers = g_hash_table_new(NULL, NULL);
    TrailGraph graph = {importer, arena_list(arena), arena_list(arena), providers};
    GPtrArray *sites = arena_list(arena);

    for (guint i = 0; i < processes->len; i++) {
        PrmProcess *process = processes->pdata[i];

        if (process->is_replicat) {
            g_ptr_array_add(graph.replicats, process);
        } else {
            g_ptr_array_extend(graph.stages, process->stages, NULL, NULL);
        }
    }
    for (guint i = 0; i < graph.stages->len; i++) {
        const PrmProcess *extract = ((const PrmStage *)graph.stages->pdata[i])->process;

        g_hash_table_insert(providers, (void *)extract, find_providers_of_extract(&graph, extract));
    }
    if (graph.replicats->len == 0) {
        g_ptr_array_add(graph.replicats, stand_in_replicat(importer, ((const PrmProcess *)processes->pdata[0])->place));
    }
    GPtrArray *finals = final_stages(&graph);
    for (guint i = 0; i < graph.replicats->len; i++) {
        PrmSite *site = ARENA_ARRAY(arena, PrmSite, 1);
        GPtrArray *named = named_stages(&graph, graph.replicats->pdata[i]);

        *site = (PrmSite){graph.replicats->pdata[i], arena_list(arena)};
        g_hash_table_insert(providers, (void *)site->replicat,
                            narrow_by_names(&graph, site->replicat, named->len > 0 ? named : finals));
        if (!add_routes(&graph, site, (PrmRoute){0}, site->replicat->stages->pdata[0], error)) {
            return NULL;
        }
        g_ptr_array_add(sites, site);
    }
    return sites;
}
