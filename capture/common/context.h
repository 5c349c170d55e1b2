/* What all parts of one capture share. It is set at the start and never changes. */
#pragma once

#include "postgres/client/dsn.h"

typedef struct {
    char *name;
    char *who; /* for the log */
    Dsn *dsn;
    char *directory;
    char *snapshots_directory;
    ConfigTrail trail;
    char *mark_prefix; /* secret, since any user can emit a logical message */
} CaptureContext;
