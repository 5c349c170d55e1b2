#include "cli/inspect/local_trails.h"

#include "base/files.h"
#include "base/text.h"
#include "config/errors.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    const char *kind;
    const char *pattern; /* below data_dir; the first * is the source, the last the name, and ? an epoch */
} TrailLayout;

static const TrailLayout LAYOUTS[] = {
    {"capture", "capture/*/trail"},
    {"inbound", "hub/trails/*/?/inbound"},
    {"spoke", "hub/trails/*/?/spokes/*"},
};

static void trail_free(void *data)
{
    LocalTrail *trail = data;

    g_free(trail->name);
    g_free(trail->source);
    g_free(trail->path);
    g_free(trail);
}

/* Matches `steps`, the rest of a pattern, below so_far.path. `so_far` does not own its strings. */
static bool search(LocalTrail so_far, char *const *steps, GPtrArray *found, GError **error)
{
    if (!g_file_test(so_far.path, G_FILE_TEST_IS_DIR)) {
        return access(so_far.path, F_OK) == 0 || errno != EACCES ||
               error_from_errno(error, "cannot read %s", so_far.path);
    }
    if (steps[0] == NULL) {
        const LocalTrail trail = {so_far.kind, g_strdup(so_far.name), g_strdup(so_far.source), g_strdup(so_far.path)};
        g_ptr_array_add(found, g_memdup2(&trail, sizeof trail));
        return true;
    }
    const bool is_any = strchr("*?", steps[0][0]) != NULL;
    g_autoptr(GPtrArray) names = is_any ? directory_list(so_far.path, error) : g_ptr_array_new();
    bool ok = names != NULL;
    if (!is_any) {
        g_ptr_array_add(names, steps[0]);
    }
    for (guint i = 0; ok && i < names->len; i++) {
        g_autofree char *path = g_build_filename(so_far.path, names->pdata[i], NULL);
        char *name = steps[0][0] == '*' ? names->pdata[i] : so_far.name;
        ok = search((LocalTrail){so_far.kind, name, so_far.source != NULL ? so_far.source : name, path}, steps + 1,
                    found, error);
    }
    return ok;
}

GPtrArray *local_trails_list(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) trails = g_ptr_array_new_with_free_func(trail_free);

    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++) {
        g_auto(GStrv) steps = g_strsplit(LAYOUTS[i].pattern, "/", -1);
        if (!search((LocalTrail){LAYOUTS[i].kind, .path = invocation->config->data_dir}, steps, trails, error)) {
            return NULL;
        }
    }
    for (guint i = trails->len; invocation->source_name != NULL && i-- > 0;) {
        if (strcmp(((const LocalTrail *)trails->pdata[i])->source, invocation->source_name) != 0) {
            g_ptr_array_remove_index(trails, i);
        }
    }
    return g_steal_pointer(&trails);
}

static bool report_ambiguous(const GPtrArray *matches, GError **error)
{
    g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < matches->len; i++) {
        const LocalTrail *trail = matches->pdata[i];
        const bool is_spoke = strcmp(trail->kind, "spoke") == 0;
        g_ptr_array_add(choices, g_strdup_printf("`%s %s%s%s`", trail->kind, trail->name, is_spoke ? " --source " : "",
                                                 is_spoke ? trail->source : ""));
    }
    g_autofree char *listing = text_list(choices, TEXT_LIST_BRIEF);
    error_set(error, ERROR_CONFIG, "this host has %u trails named %s", matches->len,
              ((const LocalTrail *)matches->pdata[0])->name);
    return error_hint(error, "name one: %s", listing);
}

char *local_trails_find(const Invocation *invocation, GError **error)
{
    const char *name = invocation->arguments[invocation->argument_count - 1];
    const char *kind = invocation->argument_count > 1 ? invocation->arguments[0] : NULL;

    if (kind == NULL && strchr(name, '/') != NULL) {
        return g_strdup(name);
    }
    g_autoptr(GPtrArray) trails = local_trails_list(invocation, error);
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    if (trails == NULL) {
        return NULL;
    }
    for (guint i = 0; i < trails->len; i++) {
        const LocalTrail *trail = trails->pdata[i];
        if (strcmp(trail->name, name) == 0 && (kind == NULL || strcmp(trail->kind, kind) == 0)) {
            g_ptr_array_add(matches, trails->pdata[i]);
        }
    }
    if (matches->len == 1) {
        return g_strdup(((const LocalTrail *)matches->pdata[0])->path);
    }
    if (matches->len > 1) {
        report_ambiguous(matches, error);
    } else if (kind == NULL && g_file_test(name, G_FILE_TEST_EXISTS)) {
        return g_strdup(name);
    } else {
        g_autofree char *shown = config_safe_name(name);
        error_set(error, ERROR_CONFIG, "%s has no trail %s%s%s", invocation->config->data_dir, kind != NULL ? kind : "",
                  kind != NULL ? " " : "", shown);
        error_hint(error, "`trailhub trail list` lists the trails on this host; a spoke's trail is on the hub's host");
    }
    return NULL;
}

json_t *position_json(const Position *position)
{
    g_autofree char *time = text_time(position->time_us, 'T');

    return json_pack("{s:o, s:I, s:s?}", "position", json_sprintf(LSN_FORMAT, LSN_ARGUMENTS(position->lsn)), "sequence",
                     (json_int_t)position->sequence, "time", position->time_us != 0 ? time : NULL);
}
