/* The drivers' errors about the stored position. All return false. */
#pragma once

#include "target/target.h"

bool state_error_moved(GError **error);
bool state_error_deleted(GError **error);
bool state_error_other_spoke(const Target *target, const char *spoke, GError **error);
bool state_error_other_origin(const Target *target, GError **error);
