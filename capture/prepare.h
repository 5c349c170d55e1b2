/* Sets a source up: replica identities, the publication, and last the slot. Only what is missing is done. */
#pragma once

#include "postgres/dsn.h"
#include "proto/plan.pb-c.h"

typedef struct Preparation Preparation;

/* Checks the server and every table, and works out the steps. Changes nothing. */
Preparation *preparation_new(const char *source, const Dsn *dsn, const Pb__Spec *spec, GError **error);
void preparation_free(Preparation *preparation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Preparation, preparation_free)

size_t preparation_table_count(const Preparation *preparation);
/* The steps as a psql script, which is empty if there is nothing to do. */
char *preparation_script(const Preparation *preparation);
/* Takes each step, in a transaction of its own. It waits for a lock in tries so short that the application is not held
 * up, for as long as it takes, and logs what it waits for. */
MUST_CHECK bool preparation_run(Preparation *preparation, GError **error);
