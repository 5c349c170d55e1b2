/* What all parts of one capture share. It is set at the start and never changes. */
#pragma once

#include "postgres/client/dsn.h"

/* With this after `mark_prefix`, a logical message has the snapshot from before the catalog was last polled. */
#define POLL_PREFIX_END " poll"

typedef struct {
    char *name;
    char *who; /* for the log */
    Dsn *dsn;
    char *directory;
    char *snapshots_directory;
    ConfigTrail trail;
    char *mark_prefix; /* secret, since any user can emit a logical message */
} CaptureContext;
