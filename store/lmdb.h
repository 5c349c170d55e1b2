/* What the hub's state and the row stores share of their use of LMDB. `what` names one of them in messages. */
#pragma once

#include "base/error.h"

#include <lmdb.h>

#define LMDB_FILE "data.mdb"

/* Turns one of LMDB's results into an error. */
bool lmdb_check(const char *what, const char *directory, int status, GError **error);
/* Its own codes are negative. */
static inline bool lmdb_is_damage(int status)
{
    return status < 0;
}

/* Makes an empty file, if there is none, that no power cut can tear. */
MUST_CHECK bool lmdb_make_file(const char *what, const char *directory, GError **error);
