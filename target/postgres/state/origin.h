/* Where a target's rows come from: which hub, which source database, and which tables before that. */
#pragma once

#include "target/postgres/session/pg_target.h"

extern const OriginDriver POSTGRES_ORIGIN;
