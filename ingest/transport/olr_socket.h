/* A TCP connection to OpenLogReplicator that carries frames. Its calls block, until the latch is cancelled. A lost
 * connection is ERROR_RETRY. */
#pragma once

#include "base/latch.h"
#include "config/config.h"
#include "ingest/transport/olr_frame.h"

typedef struct OlrSocket OlrSocket;

/* Sends nothing. */
OlrSocket *olr_socket_open(const ConfigAddress *address, int64_t timeout_ms, Latch *latch, GError **error);
void olr_socket_close(OlrSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OlrSocket, olr_socket_close)

MUST_CHECK bool olr_socket_send(OlrSocket *socket, const Pb__OlrRequest *request, GError **error);
/* Does not block. Sets `body->failed` if no whole frame has come. A frame lasts until the next call of this. */
MUST_CHECK bool olr_socket_take(OlrSocket *socket, Cursor *body, GError **error);
/* Makes olr_socket_take() give the last frame again. */
void olr_socket_put_back(OlrSocket *socket);
/* Until bytes come, the latch is woken, or the time has passed. */
MUST_CHECK bool olr_socket_wait(OlrSocket *socket, int64_t timeout_ms, GError **error);
/* Whether bytes come within that time. The latch has no effect on it. */
bool olr_socket_poll(OlrSocket *socket, int timeout_ms);
/* Whether a part of a frame has come. */
bool olr_socket_has_part(const OlrSocket *socket);
