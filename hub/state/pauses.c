#include "hub/state/pauses.h"

#include "base/files.h"
#include "base/log.h"
#include "net/agent_runner.h"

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
    GError *failure = NULL;
    g_autoptr(GDir) listing = directory_make(directory, error) ? g_dir_open(directory, 0, &failure) : NULL;

    if (listing == NULL) {
        if (failure != NULL) {
            error_adopt(error, ERROR_PROBLEM, &failure);
        }
        return NULL;
    }
    Pauses *holds = g_new(Pauses, 1);
    *holds = (Pauses){g_strdup(directory), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (const char *file = NULL; (file = g_dir_read_name(listing)) != NULL;) {
        g_hash_table_add(holds->files, g_strdup(file));
    }
    return holds;
}

void pauses_close(Pauses *holds)
{
    g_hash_table_unref(holds->files);
    g_free(holds->directory);
    g_free(holds);
}

bool pauses_contain(const Pauses *holds, Role role, const char *name)
{
    g_autofree char *file = file_name(role, name);

    return g_hash_table_contains(holds->files, file);
}

bool pauses_check(const Pauses *holds, Role role, const char *name, GError **error)
{
    if (g_hash_table_size(holds->files) == 0 || !pauses_contain(holds, role, name)) {
        return true;
    }
    const Identity agent = identity_of(role, name);
    g_autofree char *who = identity_words(&agent);
    return paused_error(who, error);
}

bool pauses_set(Pauses *holds, Role role, const char *name, bool is_held, GError **error)
{
    g_autofree char *file = file_name(role, name);

    if (!file_set_flag(holds->directory, file, is_held, error)) {
        return false;
    }
    if (is_held) {
        g_hash_table_add(holds->files, g_steal_pointer(&file));
    } else {
        g_hash_table_remove(holds->files, file);
    }
    return true;
}

static bool is_listed(const Config *config, const char *file)
{
    Identity agent;

    return identity_parse_label(file, &agent) &&
           (agent.role == ROLE_CAPTURE ? config_source(config, agent.name, NULL) != NULL
                                       : config_spoke(config, agent.name, NULL) != NULL);
}

void pauses_drop_unconfigured(Pauses *holds, const Config *config)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, holds->files);
    for (void *file = NULL; g_hash_table_iter_next(&each, &file, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (is_listed(config, file)) {
            continue;
        }
        if (!file_set_flag(holds->directory, file, false, &failure)) {
            log_error("hub", "cannot end the pause of an agent that is gone", failure);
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
