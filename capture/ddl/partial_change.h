/* Works out a table change from the smaller events, which describe no whole table: an enum's labels, leaves that come
 * or go, dropped indexes and rewrites. No I/O. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

/* The plan's table `before` after the event, with a partial definition; or a lost copy of it. NULL if the event does
 * not concern it. */
Pb__Table *partial_change_from_event(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event);

/* The index of that leaf, or -1. */
int64_t table_find_leaf(const Pb__Table *table, uint32_t oid);
