/* The rows of trailhub.discards. */
#pragma once

#include "target/postgres/session/pg_target.h"

extern const DiscardDriver POSTGRES_DISCARDS;
