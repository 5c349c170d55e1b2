/* After a switchover, the former primary keeps its own copy of the slot. Nobody advances that copy, so it holds WAL for
 * ever. It also keeps the server from synchronizing the real slot, which the next failover needs.
 *
 * Only the servers that the DSN names are searched, because its password is meant for no others. */
#pragma once

#include "base/findings.h"
#include "capture/common/context.h"
#include "net/agent_runner.h"
#include "postgres/client/database.h"

/* Connects to each host of a DSN that has several. Adds a warning for each stale slot, and for each host that it cannot
 * check. */
void stale_slots_find(const Dsn *dsn, const char *source, Latch *latch, GPtrArray *findings);

/* Fails with ERROR_PROBLEM on a standby, and then also reports its stale slot. If the DSN has one host, that is the
 * only time at which trailhub sees the former primary. */
MUST_CHECK bool stale_slots_check_primary(Database *database, const char *slot, GError **error);

/* Keeps capture's report up to date. It has a thread, because a host that is down makes it wait. */
typedef struct StaleSlotWatch StaleSlotWatch;

/* The arguments must outlive it. NULL if the DSN has only one host. */
StaleSlotWatch *stale_slot_watch_start(const CaptureContext *capture, Runner *runner);
void stale_slot_watch_free(StaleSlotWatch *watch);
