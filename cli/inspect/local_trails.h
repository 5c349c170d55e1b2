/* The trails of changes under this host's data_dir, as its directories show them. */
#pragma once

#include "cli/common/command.h"
#include "cli/common/json.h"
#include "proto/position.h"

typedef struct {
    const char *kind; /* "capture", "inbound" or "spoke" */
    char *name;       /* the spoke's, or else the source's */
    char *source;
    char *path;
} LocalTrail;

/* An array that owns them: all, or those of --source. */
GPtrArray *local_trails_list(const Invocation *invocation, GError **error);
/* The path of the one that the arguments name, which may be a path themselves. */
char *local_trails_find(const Invocation *invocation, GError **error);

/* An object with position, sequence and time. */
json_t *position_json(const Position *position);
