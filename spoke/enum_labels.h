/* Has the enums of a live table follow the source's without a load. */
#pragma once

#include "spoke/alteration.h"

/* Adds the steps that create an enum, or add or rename its labels. Sets `*needs_load` if those are not enough. */
MUST_CHECK bool enum_labels_follow(Ledger *ledger, const Alteration *alteration, bool *needs_load, GError **error);
