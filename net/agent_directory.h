/* The files that let a capture or an ingest work without the hub. One keeps the operator's pause over a restart.
 * The other has the agent's report while it is not connected, for `status` on the same host. */
#pragma once

#include "config/config.h"
#include "net/agent_runner.h"

/* How often the report is written. A much older file is from an agent that has ended. */
enum {
    STATUS_FILE_MS = 1000
};

/* ROLE/NAME under data_dir. */
char *agent_directory(const Config *config, Role role, const char *name);

/* Ignores any failure. */
void status_file_write(const char *directory, Runner *runner);
/* NULL unless the agent runs on this host, without a hub. */
Pb__Report *status_file_read(const char *directory);

bool pause_file_exists(const char *directory);
/* These store the pause or its end, and pass it on to the runner. */
void pause_file_take_welcome(const char *directory, Runner *runner, const Pb__Welcome *welcome);
void pause_file_take_request(const char *directory, Runner *runner, Connection *conn, const Pb__AgentRequest *request);
