/* The table trailhub_discards of a SQL target. */
#pragma once

#include "target/state.h"

extern const DiscardDriver SQL_DISCARDS;
