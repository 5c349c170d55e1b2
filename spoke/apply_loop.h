/* The apply loop: reads one source's trail from the hub, and applies it to the target in whole transactions, each
 * once. One run lasts as long as one connection to the hub and one to the target. */
#pragma once

#include "spoke/apply_state.h"

/* Goes on until it fails, or returns true to be run again on a new connection to the target. Then it may have set
 * `*load_first` to the label of a table that needs a load before that run. */
bool apply_loop_run(ApplyState *state, char **load_first, GError **error);
