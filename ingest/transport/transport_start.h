/* What every transport needs to go on from a stored position. */
#pragma once

#include "ingest/transport/transport.h"
#include "ingest/transport/transport_position.pb-c.h"
#include "proto/message.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__TransportPosition, message_free)

/* The positions of TransportOptions. Each is NULL if there is none, or if it belongs to another transport or another
 * directory. */
typedef struct {
    Pb__TransportPosition *start;
    Pb__TransportPosition *read_to;
} TransportStart;

/* Logs it if the feed has moved, and so is read from its beginning. */
MUST_CHECK bool transport_start_read(const TransportOptions *options, TransportStart *start, GError **error);
void transport_start_clear(TransportStart *start);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TransportStart, transport_start_clear)

/* Call while opening, with `*error` set to a gap. If the operator has skipped it, this logs and clears the error, and
 * returns true. */
MUST_CHECK bool transport_skips_gap(const TransportOptions *options, GError **error);
/* The same, but it first adds a hint that gives the command. `effect` starts that hint: "to go on without them". It may
 * also be called later, and then always returns false. */
MUST_CHECK bool transport_passes_gap(const TransportOptions *options, const char *effect, GError **error);
