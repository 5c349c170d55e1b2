/* Applies one change under `on_error`: if the target refuses it, stops, discards it, or overwrites the target's row. */
#pragma once

#include "plan/on_error_lookup.h"
#include "target/apply/discarder.h"

typedef enum {
    POLICY_APPLIED,
    POLICY_DISCARDED,
    POLICY_NEEDS_LOAD, /* the policy is to overwrite, but this change alone is not enough for that */
} PolicyResult;

/* For an insert, update or delete that is written alone. Fails if the policy is to stop. */
MUST_CHECK bool error_policy_apply(const Pb__Policies *policies, Applier *applier, Discarder *discarder,
                                   const IncomingChange *incoming, PolicyResult *result, GError **error);
