/* With two hubs: whether this hub's configuration is newer than the rules in force, or older.
 *
 * A hub that takes over with an old file must not undo a change that was made through the other hub. So a spec is
 * *pending* only from a reload, or from a start with a file that was edited since the last run. It stays pending until
 * it is in force, or until the other hub has changed the rules to something else. That is kept in a file. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* All specs are given by their spec_digest(). */
typedef struct PendingRules PendingRules;

/* A file that is missing or damaged means that nothing is pending. */
PendingRules *pending_rules_open(const char *path);
void pending_rules_free(PendingRules *pending);

/* The first call gives the spec at the hub's start, and each later one that of a reload. These three block while they
 * write the file, and only log a failure. */
void pending_rules_set_spec(PendingRules *pending, uint64_t spec);
/* The spec is no longer pending. */
void pending_rules_withdraw(PendingRules *pending);
/* `last` is the spec of the cut before, or 0 if that is unknown. */
void pending_rules_take_cut(PendingRules *pending, uint64_t last, uint64_t next);

/* Whether a cut's spec differs from this hub's, and must stay in force even so. */
bool pending_rules_must_keep(const PendingRules *pending, uint64_t in_force);
/* Whether it is this hub's. */
bool pending_rules_match(const PendingRules *pending, uint64_t in_force);
