/* The drivers' errors about the stored position. All return false. */
#pragma once

#include "target/target.h"

/* The operator stores this as the spoke of a position, when a site is to stand alone. No spoke can have that name. It
 * keeps out every source, also one that has no position yet. */
#define DETACHED_SPOKE "(detached)"

bool state_error_moved(GError **error);
bool state_error_deleted(GError **error);
bool state_error_other_spoke(const Target *target, const char *spoke, GError **error);
bool state_error_other_origin(const Target *target, GError **error);
