#include "import/parse/installation.h"

#include "import/parse/parameters.h"
#include "import/text/expand.h"

#define LINE_START "^[ \\t]*"

typedef struct {
    const char *path;
    const char *canonical;
    const char *text;
    guint first_process; /* the index of the first that it defines */
    guint process_count;
} PrmFile;

static GRegex *line_pattern(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
}

static bool has_line(const PrmFile *file, const char *start)
{
    g_autofree char *text = g_strconcat(LINE_START, start, NULL);
    g_autoptr(GRegex) pattern = line_pattern(text);

    return g_regex_match(pattern, file->text, 0, NULL);
}

static bool has_process(const PrmFile *file)
{
    return has_line(file, "(EXTRACT|REPLICAT)\\b");
}

static void read_globals(const PrmFile *file, PrmGlobals *globals)
{
    globals->excludes_only_wildcards |= has_line(file, "EXCLUDEWILDCARDOBJECTSONLY\\b");
    if (has_line(file, "(NO)?USEANSISQLQUOTES\\b")) {
        globals->quotes = has_line(file, "USEANSISQLQUOTES\\b") ? QUOTES_NAME : QUOTES_STRING;
    }
}

static void drop_file(Importer *importer, const PrmFile *file)
{
    const PrmPlace place = {file->path, 1};
    const char *reason = "it is not an Extract or a Replicat, and none of them includes it";

    if (has_line(file, "DEFSFILE\\b")) {
        reason = "it is for DEFGEN, and trailhub takes the tables' definitions from the databases";
    } else if (has_line(file, "(SOURCEISTABLE|SPECIALRUN)\\b")) {
        reason = "it is an initial load, and a spoke copies its tables by itself";
    } else if (has_line(file, "(PORT|AUTOSTART|AUTORESTART|DYNAMICPORTLIST)\\b")) {
        reason = "it is for the Manager, and trailhub needs none";
    } else if (has_line(file, "ADD[ \\t]")) {
        reason = "it has commands for GGSCI; they only show which trail each process reads";
    } else if (has_line(file, "(TABLE|MAP)[ \\t]") && !has_line(file, "MACRO[ \\t]")) {
        g_autoptr(GError) problem = NULL;

        error_set(&problem, ERROR_PROBLEM, "it has tables, but no EXTRACT or REPLICAT, and no other file includes it");
        error_hint(&problem, "also name the file that includes it, or do not name this one");
        importer_leave_out(importer, place, "this file", problem);
        return;
    }
    importer_drop(importer, place, "this file", reason);
}

static PrmProcess *find_process(const GPtrArray *processes, const char *name)
{
    for (guint i = 0; i < processes->len; i++) {
        if (g_ascii_strcasecmp(((const PrmProcess *)processes->pdata[i])->name, name) == 0) {
            return processes->pdata[i];
        }
    }
    return NULL;
}

/* A parameter file does not say which trail its process reads. The command that added the process does, and is often
 * kept in a comment. The other form is for trails that have the same name on several hosts. */
static void read_inputs(Arena *arena, const PrmFile *file, const GPtrArray *processes)
{
    g_autoptr(GRegex) pattern =
        line_pattern("(?:\\bADD[ \\t]+(?:EXTRACT|REPLICAT)[ \\t]+(\\w+).{0,200}?\\bEXTTRAIL(?:SOURCE)?|" LINE_START
                     "--[ \\t]*trailhub:[ \\t]*reads)[ \\t]+[\"']?([^\\s,\"']+)");
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, file->text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *input = g_match_info_fetch(match, 2);
        PrmProcess *process = name[0] != '\0'           ? find_process(processes, name)
                              : file->process_count > 0 ? processes->pdata[file->first_process]
                                                        : NULL;

        if (process != NULL) {
            texts_add_once(process->inputs, trail_short_name(arena, input));
        }
    }
}

static bool is_initial_load(const PrmProcess *process, const GPtrArray *processes)
{
    for (guint i = 0; process->is_replicat && i < processes->len; i++) {
        if (g_strcmp0(((const PrmProcess *)processes->pdata[i])->load_task, process->name) == 0) {
            return true;
        }
    }
    return process->is_initial_load;
}

static GPtrArray *without_initial_loads(Importer *importer, GPtrArray *processes)
{
    GPtrArray *kept = arena_list(importer->arena);

    for (guint i = 0; i < processes->len; i++) {
        if (!is_initial_load(processes->pdata[i], processes)) {
            g_ptr_array_add(kept, processes->pdata[i]);
        }
    }
    for (guint i = 0; kept->len > 0 && i < processes->len; i++) {
        const PrmProcess *process = processes->pdata[i];

        if (!g_ptr_array_find(kept, process, NULL)) {
            importer_drop(importer, process->place, process->name,
                          "it is an initial load, and a spoke copies its tables by itself");
        }
    }
    return kept->len > 0 ? kept : processes;
}

static bool check_processes(const GPtrArray *processes, GError **error)
{
    g_autoptr(GHashTable) replicats = g_hash_table_new(g_str_hash, g_str_equal);

    if (processes->len == 0) {
        error_set(error, ERROR_CONFIG, "none of the files has an EXTRACT or a REPLICAT statement");
        return error_hint(error, "name the parameter files, such as: trailhub import dirprm/*.prm");
    }
    if (processes->len > INSTALLATION_MAX_PROCESSES) {
        return error_set(error, ERROR_CONFIG, "the files have over %d processes", INSTALLATION_MAX_PROCESSES);
    }
    for (guint i = 0; i < processes->len; i++) {
        const PrmProcess *process = processes->pdata[i];
        const PrmProcess *earlier = g_hash_table_lookup(replicats, process->name);

        if (process->is_replicat && earlier != NULL) {
            place_error(error, process->place, "%s:%u also has a Replicat called %s", earlier->place.file,
                        earlier->place.line, process->name);
            return error_hint(error, "each becomes a spoke of its name, so rename one in your copy of the files");
        }
        if (process->is_replicat) {
            g_hash_table_insert(replicats, (void *)process->name, (void *)process);
        }
    }
    return true;
}

/* A file that is named twice is read once. */
static GPtrArray *read_files(Arena *arena, const PrmFiles *files, char *const *paths, size_t count, GError **error)
{
    GPtrArray *all = arena_list(arena);
    GHashTable *known = arena_table(arena);

    for (size_t i = 0; i < count; i++) {
        PrmFile *file = ARENA_ARRAY(arena, PrmFile, 1);

        file->path = paths[i];
        file->canonical = arena_text(arena, g_canonicalize_filename(paths[i], NULL));
        if (g_hash_table_add(known, (void *)file->canonical)) {
            file->text = arena_text(arena, prm_file_text(files, paths[i], error));
            if (file->text == NULL) {
                return NULL;
            }
            g_ptr_array_add(all, file);
        }
    }
    return all;
}

GPtrArray *installation_read(Importer *importer, const PrmFiles *files, char *const *paths, size_t count,
                             GError **error)
{
    Arena *arena = importer->arena;
    const GPtrArray *all = read_files(arena, files, paths, count, error);
    GPtrArray *processes = arena_list(arena);
    GHashTable *included = arena_table(arena);
    PrmGlobals globals = {0};

    for (guint i = 0; all != NULL && i < all->len; i++) {
        if (!has_process(all->pdata[i])) {
            read_globals(all->pdata[i], &globals);
        }
    }
    for (guint i = 0; all != NULL && i < all->len; i++) {
        PrmFile *file = all->pdata[i];

        if (has_process(file)) {
            g_autoptr(GArray) tokens = tokens_expand(arena, files, file->path, file->text, included, error);

            file->first_process = processes->len;
            if (tokens == NULL ||
                !parameters_read(importer, (const PrmToken *)tokens->data, &globals, processes, error)) {
                return NULL;
            }
            file->process_count = processes->len - file->first_process;
        }
    }
    if (all == NULL || !check_processes(processes, error)) {
        return NULL;
    }
    for (guint i = 0; i < all->len; i++) {
        const PrmFile *file = all->pdata[i];

        read_inputs(arena, file, processes);
        if (file->process_count == 0 && !g_hash_table_contains(included, file->canonical)) {
            drop_file(importer, file);
        }
    }
    return without_initial_loads(importer, processes);
}
