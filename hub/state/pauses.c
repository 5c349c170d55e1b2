#include "hub/state/pauses.h"

#include "base/files.h"
#include "base/log.h"
#include "net/agent_runner.h"
#include "net/node.h"

struct Pauses {
    char *paused_directory;
    char *resumed_directory;
    bool has_versions;
    GHashTable *by_label; /* of Pause */
};

static void remember(Pauses *pauses, const char *label, Pause pause)
{
    if (pause.is_paused || pauses->has_versions) {
        g_hash_table_insert(pauses->by_label, g_strdup(label), g_memdup2(&pause, sizeof pause));
    } else {
        g_hash_table_remove(pauses->by_label, label);
    }
}

static bool read_directory(Pauses *pauses, const char *directory, GError **error)
{
    g_autoptr(GPtrArray) labels = file_exists(directory, NULL) ? directory_list(directory, error) : g_ptr_array_new();

    for (guint i = 0; labels != NULL && i < labels->len; i++) {
        g_autofree char *paused = g_build_filename(pauses->paused_directory, labels->pdata[i], NULL);
        g_autofree char *resumed = g_build_filename(pauses->resumed_directory, labels->pdata[i], NULL);
        remember(pauses, labels->pdata[i], pause_read(paused, resumed));
    }
    return labels != NULL;
}

Pauses *pauses_open(const Config *config, GError **error)
{
    Pauses *pauses = g_new(Pauses, 1);

    *pauses = (Pauses){g_build_filename(config->data_dir, "hub", "paused", NULL),
                       g_build_filename(config->data_dir, "hub", "resumed", NULL), config_has_standby(config),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    if (!directory_make(pauses->paused_directory, error) || !read_directory(pauses, pauses->paused_directory, error) ||
        !read_directory(pauses, pauses->resumed_directory, error)) {
        g_clear_pointer(&pauses, pauses_close);
    }
    return pauses;
}

void pauses_close(Pauses *pauses)
{
    g_hash_table_unref(pauses->by_label);
    g_free(pauses->paused_directory);
    g_free(pauses->resumed_directory);
    g_free(pauses);
}

Pause pauses_get(const Pauses *pauses, const Identity *agent)
{
    g_autofree char *label = identity_label(agent);
    const Pause *found = g_hash_table_lookup(pauses->by_label, label);

    if (!pauses->has_versions) {
        return (Pause){found != NULL, PAUSE_UNVERSIONED};
    }
    return found != NULL ? *found : (Pause){false, PAUSE_FIRST_VERSION};
}

bool pauses_contain(const Pauses *pauses, Role role, const char *name)
{
    const Identity agent = identity_of(role, name);

    return pauses_get(pauses, &agent).is_paused;
}

GArray *pauses_agents(const Pauses *pauses)
{
    GArray *agents = g_array_new(FALSE, FALSE, sizeof(Identity));
    GHashTableIter each;

    g_hash_table_iter_init(&each, pauses->by_label);
    for (void *label = NULL; g_hash_table_iter_next(&each, &label, NULL);) {
        Identity agent;
        if (identity_parse_label(label, &agent)) {
            g_array_append_val(agents, agent);
        }
    }
    return agents;
}

bool pauses_check(const Pauses *pauses, Role role, const char *name, GError **error)
{
    if (g_hash_table_size(pauses->by_label) == 0 || !pauses_contain(pauses, role, name)) {
        return true;
    }
    const Identity agent = identity_of(role, name);
    g_autofree char *who = identity_words(&agent);
    return paused_error(who, error);
}

static bool store(Pauses *pauses, const Identity *agent, Pause pause, GError **error)
{
    g_autofree char *label = identity_label(agent);
    g_autofree char *paused = g_build_filename(pauses->paused_directory, label, NULL);
    g_autofree char *resumed = g_build_filename(pauses->resumed_directory, label, NULL);

    if (!pause_write(paused, resumed, pause, error)) {
        return false;
    }
    remember(pauses, label, pause);
    return true;
}

/* The version comes from the clock, so that the later of two commands wins even if neither hub knew of the other's. */
bool pauses_set(Pauses *pauses, const Identity *agent, bool is_paused, GError **error)
{
    const Pause before = pauses_get(pauses, agent);
    const int64_t now_us = g_get_real_time();

    if (!pauses->has_versions) {
        return is_paused == before.is_paused || store(pauses, agent, (Pause){is_paused, PAUSE_UNVERSIONED}, error);
    }
    return store(pauses, agent, (Pause){is_paused, MAX(now_us, before.version + 1)}, error);
}

bool pauses_merge(Pauses *pauses, const Identity *agent, Pause pause, GError **error)
{
    /* A version must leave room for the operator's next commands. */
    const bool is_newer = pause_is_newer(pause, pauses_get(pauses, agent)) && pause.version < INT64_MAX / 2;

    return !pauses->has_versions || !is_newer || store(pauses, agent, pause, error);
}

void pauses_drop_unconfigured(Pauses *pauses, const Config *before, const Config *config)
{
    g_autoptr(GArray) agents = pauses_agents(pauses);

    for (guint i = 0; i < agents->len; i++) {
        const Identity *agent = &g_array_index(agents, Identity, i);
        /* An agent that this hub has never had may be in the other hub's newer configuration. */
        const bool was_ours = !pauses->has_versions || (before != NULL && node_check_configured(before, agent, NULL));
        g_autoptr(GError) failure = NULL;

        if (was_ours && pauses_get(pauses, agent).is_paused && !node_check_configured(config, agent, NULL) &&
            !pauses_set(pauses, agent, false, &failure)) {
            log_error("hub", "cannot end the pause of an agent that is no longer configured", failure);
        }
    }
}

bool pauses_forget(const Config *config, const Identity *agent, GError **error)
{
    Pauses *pauses = pauses_open(config, error);
    const bool ok = pauses != NULL && (!pauses_get(pauses, agent).is_paused || pauses_set(pauses, agent, false, error));

    g_clear_pointer(&pauses, pauses_close);
    return ok;
}
