/* Takes a new connection to OpenLogReplicator up to the point where its messages can be read. */
#pragma once

#include "ingest/transport/olr_socket.h"
#include "ingest/transport/olr_spool.h"
#include "ingest/transport/transport.h"

/* Afterwards the spool and then the stream hold all that follows the copy's position. It clears a spool that the stream
 * repeats, because OpenLogReplicator's settings may have been corrected since it was written. */
MUST_CHECK bool olr_handshake(const TransportOptions *options, OlrSocket *socket, OlrSession *session, OlrSpool *spool,
                              GError **error);
/* Whether it has had a confirmation since it started. This starts no stream. */
MUST_CHECK bool olr_handshake_is_confirmed(OlrSocket *socket, const OlrSession *session, bool *is_confirmed,
                                           GError **error);
