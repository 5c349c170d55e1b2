/* Helpers for the hub's two uses of LMDB: its checkpoints and its row stores. `what` names the use in messages. */
#pragma once

#include "base/error.h"

#include <lmdb.h>

#define LMDB_FILE "data.mdb"

/* Turns one of LMDB's results into an error. */
bool lmdb_check(const char *what, const char *directory, int status, GError **error);
/* LMDB's own codes are negative, and errno values are positive. */
static inline bool lmdb_is_damage(int status)
{
    return status < 0;
}

/* Creates an empty database if there is none. A power cut leaves either all of it or nothing. */
MUST_CHECK bool lmdb_make_file(const char *what, const char *directory, GError **error);
