/* Orders the updates of a batch for a database that writes them one after another. No I/O.
 *
 * A row must give up its identity before another takes it. Otherwise a unique index would refuse the other row, or the
 * later update could find that row in place of its own. */
#pragma once

#include "target/batch.h"

/* Whether the update changes a value by which its row is found. */
bool update_moves_row(const Effect *effect);

/* `effects` are as an EffectsVisitor gets them. The updates that move no row come first, and those among them that lack
 * the same values come together. Returns NULL if there is no such order, because rows exchange their identities. */
GPtrArray *update_order_find(const GPtrArray *effects);
