/* The records that both hubs must have: pauses, revocations, issued certificates and tokens. Each hub sends all of its
 * own when they meet, and later those that have changed. All calls block on files. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct PairRecords PairRecords;

PairRecords *pair_records_new(HubState *hub);
void pair_records_free(PairRecords *records);

/* The other hub may lack what was sent so far. */
void pair_records_forget_sent(PairRecords *records);
/* Whether a command on this host, such as `certs token`, has written a record since pair_records_add_changed(). */
bool pair_records_are_touched(const PairRecords *records);
/* Adds the records that have not been sent as they are now. */
void pair_records_add_changed(PairRecords *records, Pb__PairMessage *message);

/* Stores what is new in the other hub's records, and sets `*has_news` if that concerns a connected node. After a
 * failure it still takes the other records. */
MUST_CHECK bool pair_records_take(PairRecords *records, const Pb__PairMessage *message, bool *has_news, GError **error);
