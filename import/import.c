#include "import/import.h"

#include "import/configuration_text.h"
#include "import/parse/installation.h"

static bool names_a_sequence(const GPtrArray *sources, const PrmName *name)
{
    for (guint i = 0; prm_name_is_exact(name) && i < sources->len; i++) {
        if (source_find_sequence(sources->pdata[i], name) != NULL) {
            return true;
        }
    }
    return false;
}

static void report_unused(Importer *importer, const GPtrArray *sources, const PrmSelection *selection)
{
    Arena *arena = importer->arena;
    const PrmName target = prm_name_rename(arena, &selection->source, &selection->target);
    const char *name = prm_name_spelling(arena, &selection->source);
    g_autoptr(GError) problem = NULL;

    if (names_a_sequence(sources, &selection->source)) {
        if (!g_str_equal(name, prm_name_spelling(arena, &target))) {
            importer_note(importer, selection->place, "dropped TARGET: the sequence %s keeps its name", name);
        }
    } else if (selection->is_overruled) {
        importer_note(importer, selection->place,
                      "dropped %s %s: another statement has the same source and target, and wins without "
                      "ALLOWDUPTARGETMAP",
                      selection->keyword, name);
    } else if (!prm_part_is_exact(selection->source.table) && prm_part_is_exact(selection->source.schema) &&
               !prm_name_check(&selection->source, &problem)) {
        /* It may have tables in common with another such wildcard. */
        importer_leave_out(importer, selection->place, name, problem);
    } else {
        importer_note(importer, selection->place,
                      "dropped %s %s: it is excluded, or another process does not pass it on", selection->keyword,
                      name);
    }
}

static void report_all_unused(Importer *importer, const GPtrArray *processes, const GPtrArray *sources)
{
    for (guint i = 0; i < processes->len; i++) {
        const GPtrArray *stages = ((const PrmProcess *)processes->pdata[i])->stages;

        for (guint k = 0; k < stages->len; k++) {
            const GPtrArray *selections = ((const PrmStage *)stages->pdata[k])->selections;

            for (guint m = 0; m < selections->len; m++) {
                if (!((const PrmSelection *)selections->pdata[m])->is_used) {
                    report_unused(importer, sources, selections->pdata[m]);
                }
            }
        }
    }
}

bool import_parameter_files(const PrmFiles *files, char *const *paths, size_t count, ImportResult *result,
                            GError **error)
{
    g_autoptr(Importer) importer = importer_new();
    Arena *arena = importer->arena;
    const GPtrArray *processes = installation_read(importer, files, paths, count, error);
    const GPtrArray *sites = processes != NULL ? sites_find(importer, processes, error) : NULL;
    const GPtrArray *sources = sites != NULL ? sources_find(importer, sites, error) : NULL;
    SpokeVars vars = {arena, arena_list(arena), arena_list(arena), arena_table(arena)};

    if (sources == NULL) {
        return false;
    }
    for (guint i = 0; i < sites->len; i++) {
        g_ptr_array_add(vars.spokes, (void *)((const PrmSite *)sites->pdata[i])->replicat->name);
    }
    entries_make(importer, sources, sites, &vars);
    report_all_unused(importer, processes, sources);
    result->configuration = configuration_text(importer, sources, sites, &vars);
    result->notes = importer_notes_text(importer);
    result->is_incomplete = importer->is_incomplete;
    return true;
}

void import_result_clear(ImportResult *result)
{
    g_clear_pointer(&result->configuration, g_free);
    g_clear_pointer(&result->notes, g_free);
}
