/* Finds the trails in this host's data_dir. */
#pragma once

#include "cli/common/command.h"
#include "cli/common/json.h"
#include "proto/position.h"

typedef struct {
    const char *kind; /* "capture", "inbound" or "spoke" */
    char *name;       /* of the spoke, or else of the source */
    char *source;
    char *path;
} LocalTrail;

/* An array that owns its LocalTrails. --source limits them to one source. */
GPtrArray *local_trails_list(const Invocation *invocation, GError **error);
/* The path of the trail that the arguments name. An argument may also be a path. */
char *local_trails_find(const Invocation *invocation, GError **error);

/* An object with position, sequence and time. */
json_t *position_json(const Position *position);
