/* The transport that reads from OpenLogReplicator's network writer. Its protocol has no mark for the end of the feed.
 * The end counts as reached between transactions, once a message has a later time than the call of find_end(), or
 * nothing has come for a second although OpenLogReplicator was free to send. */
#pragma once

#include "ingest/transport/transport.h"

Transport *olr_transport_open(const TransportOptions *options, GError **error);
/* Only connects. OpenLogReplicator serves one client and keeps others waiting. It exits if it later answers one that
 * has gone. */
MUST_CHECK bool olr_transport_check(const ConfigFeed *feed, Latch *latch, GPtrArray *warnings, GError **error);
