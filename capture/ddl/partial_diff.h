/* Amendments from the events that describe no whole table: an enum's labels, partitions that come or go, dropped
 * indexes and rewrites. No I/O. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

/* The plan's table `before` after the event, with a partial definition; or NULL if the event does not concern it. */
Pb__Table *partial_diff_follow(const Pb__Plan *plan, const Pb__Table *before, DdlEvent *event);
