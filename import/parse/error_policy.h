/* REPERROR and HANDLECOLLISIONS, as the kinds and actions of `on_error`. */
#pragma once

#include "import/text/tokens.h"

typedef enum {
    PRM_ACTION_UNSET,
    PRM_ACTION_STOP,
    PRM_ACTION_DISCARD,
    PRM_ACTION_OVERWRITE,
} PrmAction;

enum {
    PRM_ERROR_DEFAULT,
    PRM_ERROR_MISSING_ROW,
    PRM_ERROR_DUPLICATE_KEY,
    PRM_ERROR_KINDS = 11
};

typedef struct {
    PrmAction actions[PRM_ERROR_KINDS];
} PrmPolicy;

/* Reads what follows REPERROR into `policy`. */
MUST_CHECK bool prm_policy_take(Importer *importer, const PrmToken **at, PrmPolicy *policy, GError **error);
/* What happens at this kind of error. Never PRM_ACTION_UNSET. */
PrmAction prm_policy_action(const PrmPolicy *policy, size_t kind);
/* The value of `on_error`, or NULL if no action is set. */
const char *prm_policy_yaml(Arena *arena, const PrmPolicy *policy);
