#include "cli/daemon/source_agents.h"

#include "base/log.h"
#include "capture/capture.h"
#include "capture/reload_check.h"
#include "cli/common/duplicate_targets.h"
#include "ingest/ingest.h"

typedef struct {
    Config *config;
    const ConfigSource *source;
    Capture *capture; /* it has either this or the next */
    Ingest *ingest;
} SourceAgent;

struct SourceAgents {
    Loop *loop;
    TaskPool *tasks;
    GPtrArray *running;
};

static void agent_free(void *data)
{
    SourceAgent *agent = data;

    g_clear_pointer(&agent->capture, capture_free);
    g_clear_pointer(&agent->ingest, ingest_free);
    config_free(agent->config);
    g_free(agent);
}

SourceAgents *source_agents_new(Loop *loop, TaskPool *tasks)
{
    return g_memdup2(&(SourceAgents){loop, tasks, g_ptr_array_new_with_free_func(agent_free)}, sizeof(SourceAgents));
}

void source_agents_free(SourceAgents *agents)
{
    g_ptr_array_unref(agents->running);
    g_free(agents);
}

bool source_agents_start(SourceAgents *agents, Role role, const Config *config, const ConfigSource *source,
                         GError **error)
{
    Capture *capture = role == ROLE_CAPTURE ? capture_start(agents->loop, config, source, error) : NULL;
    Ingest *ingest = role == ROLE_INGEST ? ingest_start(agents->loop, config, source, error) : NULL;

    if (capture == NULL && ingest == NULL) {
        return false;
    }
    g_ptr_array_add(agents->running,
                    g_memdup2(&(SourceAgent){config_ref(config), source, capture, ingest}, sizeof(SourceAgent)));
    return true;
}

bool source_agents_check_dsns(const SourceAgents *agents, const Config *config, GError **error)
{
    for (guint i = 0; i < agents->running->len; i++) {
        const ConfigSource *running = ((const SourceAgent *)agents->running->pdata[i])->source;
        const ConfigSource *source = config_source(config, running->name, NULL);
        if (source != NULL && g_strcmp0(running->dsn.text, source->dsn.text) != 0) {
            error_set(error, ERROR_CONFIG, "%s:%u: the dsn of source %s has changed, and a reload cannot apply that",
                      config->path, source->dsn.line, source->name);
            return error_hint(error, "restart trailhub; that applies the other changes too");
        }
    }
    return true;
}

static void start_if_missing(SourceAgents *agents, Role role, const Config *config, const ConfigSource *source)
{
    g_autoptr(GError) failure = NULL;

    for (guint i = 0; i < agents->running->len; i++) {
        const SourceAgent *agent = agents->running->pdata[i];
        if (strcmp(agent->source->name, source->name) == 0 && (agent->capture != NULL) == (role == ROLE_CAPTURE)) {
            return;
        }
    }
    if (!source_agents_start(agents, role, config, source, &failure)) {
        error_prefix(&failure, "%s %s: ", role_name(role), source->name);
        error_hint(&failure, "fix that, and run: trailhub reload");
        log_error("trailhub", "cannot start an agent of a new source", failure);
    }
}

void source_agents_update(SourceAgents *agents, const Config *config)
{
    for (guint i = agents->running->len; i-- > 0;) {
        const SourceAgent *agent = agents->running->pdata[i];
        if (config_source(config, agent->source->name, NULL) == NULL) {
            agent->capture != NULL ? capture_stop(agent->capture) : ingest_stop(agent->ingest);
            task_pool_destroy(agents->tasks, agent_free, g_ptr_array_steal_index(agents->running, i));
        } else if (agent->ingest != NULL) {
            ingest_reconfigure(agent->ingest, config);
        }
    }
    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        if (source->feed != NULL) {
            start_if_missing(agents, ROLE_INGEST, config, source);
        }
        if (!config_is_migration(config, source)) {
            start_if_missing(agents, ROLE_CAPTURE, config, source);
        }
    }
}

bool source_agents_check_new(const Config *config, const ConfigSource *source, Latch *latch, GError **error)
{
    return duplicate_targets_check(config, error) && reload_check_new_source(config, source, latch, error);
}
