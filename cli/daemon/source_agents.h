/* The captures and ingests of a process. Call these on the loop's thread. */
#pragma once

#include "base/latch.h"
#include "base/task.h"
#include "certs/identity.h"
#include "config/config.h"

typedef struct SourceAgents SourceAgents;

/* `tasks` waits for the agents that are stopped. */
SourceAgents *source_agents_new(Loop *loop, TaskPool *tasks);
/* Stops them all, and waits for their threads. */
void source_agents_free(SourceAgents *agents);

/* `role` is that of a capture or an ingest. Keeps a reference to the configuration. */
MUST_CHECK bool source_agents_start(SourceAgents *agents, Role role, const Config *config, const ConfigSource *source,
                                    GError **error);
/* Fails if `config` has another DSN for a source whose agent is running. */
MUST_CHECK bool source_agents_check_dsns(const SourceAgents *agents, const Config *config, GError **error);
/* After a reload under `run`: stops the agents of the sources that were removed, and starts the missing ones. */
void source_agents_update(SourceAgents *agents, const Config *config);

/* Checks a source that a reload adds. For any thread; it blocks. */
MUST_CHECK bool source_agents_check_new(const Config *config, const ConfigSource *source, Latch *latch, GError **error);
