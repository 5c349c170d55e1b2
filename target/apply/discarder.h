/* Stores *discards*, the changes that were not applied, in the target's transaction. A later change of the same row
 * *overtakes* a discard, which must then never be retried. */
#pragma once

#include "target/apply/applier.h"

typedef struct Discarder Discarder;

Discarder *discarder_new(Target *target);
void discarder_free(Discarder *discarder);

/* `sqlstate` is empty for a change that was not tried. */
MUST_CHECK bool discarder_add(Discarder *discarder, const IncomingChange *incoming, const char *sqlstate,
                              const char *cause, GError **error);
/* Call for each change that is applied to a diverged table. `retried_id` is 0, or the ID of the discard that the change
 * comes from; then only earlier discards are overtaken. */
MUST_CHECK bool discarder_overtake(Discarder *discarder, const IncomingChange *incoming, int64_t retried_id,
                                   GError **error);
/* Call before a commit. Marks the tables with new discards as diverged, and sets `*has_any` if there are such. */
MUST_CHECK bool discarder_flush(Discarder *discarder, bool *has_any, GError **error);

/* The part of an error's message that is stored: its first line. */
char *discard_cause(const char *message);
