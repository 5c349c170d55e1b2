/* The rows of trailhub.discards. The functions are described in target/state.h. */
#pragma once

#include "target/postgres/session/pg_target.h"

MUST_CHECK bool stored_discard_add(Target *target, const NewDiscard *discard, GError **error);
MUST_CHECK bool stored_discards_overtake_rows(Target *target, const GArray *keys, int64_t before, GError **error);
MUST_CHECK bool stored_discards_overtake_table(Target *target, const char *label, GError **error);
MUST_CHECK bool stored_discard_set(Target *target, int64_t id, DiscardState state, const char *sqlstate,
                                   const char *cause, GError **error);
MUST_CHECK bool stored_discard_next_open(Target *target, const Pb__AgentRequest *request, OpenDiscard *discard,
                                         GError **error);
MUST_CHECK bool stored_discards_count_overtaken(Target *target, const Pb__AgentRequest *request, uint64_t *count,
                                                GError **error);
MUST_CHECK bool stored_discards_list(Target *target, const Pb__AgentRequest *request, unsigned limit, Pb__Reply *reply,
                                     GError **error);
