/* The apply loop's handling of the records within transactions. */
#pragma once

#include "spoke/apply_state.h"

/* A RecordVisitor whose context is an ApplyState. */
MUST_CHECK bool apply_record(void *context, const Record *record, GBytes *records, GError **error);
