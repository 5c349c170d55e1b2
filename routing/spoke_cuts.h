/* Each spoke's version of a cut: its view of the tables, its rule hashes, and which tables it gets of the snapshot. */
#pragma once

#include "trail/block_builder.h"

/* `outputs` has a builder for each spoke of the plan. */
MUST_CHECK bool spoke_cuts_send(const Pb__Cut *cut, const Position *position, BlockBuilder *const *outputs,
                                GError **error);
