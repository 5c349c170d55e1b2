/* Parameters that apply to the TABLE and MAP statements after them. Each can also be a clause of such a statement. */
#pragma once

#include "import/parse/error_policy.h"

/* Why the tables of a statement cannot be carried over. */
typedef struct {
    const char *reason; /* NULL if they can */
    const char *hint;
    PrmPlace place;
} PrmObstacle;

enum {
    PRM_SWITCHES = 16
};

typedef struct {
    PrmPlace places[PRM_SWITCHES]; /* where each was turned on; without a file while it is off */
    PrmPolicy reperror;
} PrmSwitches;

bool prm_is_switch(const PrmToken *token);
/* Moves past the token if it is a switch, and sets that. */
bool prm_switch_take(Importer *importer, const PrmToken **at, PrmSwitches *switches);

PrmObstacle prm_switches_obstacle(const PrmSwitches *switches);
PrmPolicy prm_switches_policy(const PrmSwitches *switches);
bool prm_switches_allow_duplicates(const PrmSwitches *switches);
