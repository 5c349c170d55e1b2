/* The ordering for Debezium. Transactions go in the order of their END records, and their changes may come at any time.
 */
#pragma once

#include "ingest/read/ordering.h"

Ordering *debezium_ordering_new(OrderingContext *context, const Pb__FeedPosition *position);
