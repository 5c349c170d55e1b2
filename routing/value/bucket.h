/* bucket(value, n). Rows lie on spokes by its results and users run its SQL equivalent, so it can never change. */
#pragma once

#include "routing/value/functions.h"

/* Both take the value as text. */
extern const Function FUNCTION_BUCKET;
extern const Function FUNCTION_BUCKET_NUMERIC;
