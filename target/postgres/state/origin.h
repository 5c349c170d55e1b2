/* Where a target's rows come from: which hub, which source database, and which tables before that. The functions are
 * described in target/state.h. */
#pragma once

#include "target/postgres/session/pg_target.h"

MUST_CHECK bool origin_is_a_source(Target *target, bool *answer, GError **error);
MUST_CHECK bool origin_is_source_of(Target *target, const Pb__Cut *cut, bool *answer, GError **error);
MUST_CHECK bool origin_set(Target *target, uint64_t hub, const Pb__Cut *cut, GError **error);
GPtrArray *origin_find_cycles(Target *target, const Pb__Plan *plan, GError **error);
MUST_CHECK bool origin_set_upstreams(Target *target, const Pb__Plan *plan, GError **error);
