#include "hub/state/pauses.h"

#include "base/files.h"
#include "base/log.h"
#include "net/agent_runner.h"
#include "net/node.h"

struct Pauses {
    char *directory;
    GHashTable *files;
};

static char *file_name(Role role, const char *name)
{
    const Identity agent = identity_of(role, name);

    return identity_label(&agent);
}

Pauses *pauses_open(const char *directory, GError **error)
{
    g_autoptr(GPtrArray) files = directory_make(directory, error) ? directory_list(directory, error) : NULL;

    if (files == NULL) {
        return NULL;
    }
    Pauses *pauses = g_new(Pauses, 1);
    *pauses = (Pauses){g_strdup(directory), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (guint i = 0; i < files->len; i++) {
        g_hash_table_add(pauses->files, g_strdup(files->pdata[i]));
    }
    return pauses;
}

void pauses_close(Pauses *pauses)
{
    g_hash_table_unref(pauses->files);
    g_free(pauses->directory);
    g_free(pauses);
}

bool pauses_contain(const Pauses *pauses, Role role, const char *name)
{
    g_autofree char *file = file_name(role, name);

    return g_hash_table_contains(pauses->files, file);
}

bool pauses_check(const Pauses *pauses, Role role, const char *name, GError **error)
{
    if (g_hash_table_size(pauses->files) == 0 || !pauses_contain(pauses, role, name)) {
        return true;
    }
    const Identity agent = identity_of(role, name);
    g_autofree char *who = identity_words(&agent);
    return paused_error(who, error);
}

bool pauses_set(Pauses *pauses, Role role, const char *name, bool is_paused, GError **error)
{
    g_autofree char *file = file_name(role, name);

    if (!file_set_flag(pauses->directory, file, is_paused, error)) {
        return false;
    }
    if (is_paused) {
        g_hash_table_add(pauses->files, g_steal_pointer(&file));
    } else {
        g_hash_table_remove(pauses->files, file);
    }
    return true;
}

static bool is_configured(const Config *config, const char *file)
{
    Identity agent;

    return identity_parse_label(file, &agent) && node_check_configured(config, &agent, NULL);
}

void pauses_drop_unconfigured(Pauses *pauses, const Config *config)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, pauses->files);
    for (void *file = NULL; g_hash_table_iter_next(&each, &file, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (is_configured(config, file)) {
            continue;
        }
        if (!file_set_flag(pauses->directory, file, false, &failure)) {
            log_error("hub", "cannot end the pause of an agent that is no longer configured", failure);
        }
        g_hash_table_iter_remove(&each);
    }
}

bool pauses_forget(const char *data_dir, const Identity *agent, GError **error)
{
    g_autofree char *directory = g_build_filename(data_dir, "hub", "paused", NULL);
    g_autofree char *file = identity_label(agent);

    return !file_exists(directory, file) || file_set_flag(directory, file, false, error);
}
