/* Which of the source's last transactions capture has seen. After pg_upgrade, this is the proof that the old slot had
 * nothing more to give: its position is gone, but the transaction IDs go on.
 *
 * Capture has seen each transaction that was visible before it last polled the catalog, if it has since read a mark. It
 * has also seen each one that the stream has brought. A crash loses the latest of these, which costs only the proof.
 * For one thread. */
#pragma once

#include "capture/common/context.h"
#include "capture/stream/pgoutput.h"
#include "proto/position.h"

typedef struct SeenTransactions SeenTransactions;

/* Takes what was last saved for the trail that ends at `end`, if anything. Borrows `capture`. */
SeenTransactions *seen_transactions_load(const CaptureContext *capture, const Position *end);
/* Saves what the trail has up to `end`, which must be synced. */
void seen_transactions_save(const SeenTransactions *seen, const Position *end);
void seen_transactions_free(SeenTransactions *seen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeenTransactions, seen_transactions_free)

/* Takes each message of the stream. */
void seen_transactions_take(SeenTransactions *seen, const PgoutputMessage *message);

/* The pg_snapshot from before that poll; empty if there is none. */
const char *seen_transactions_snapshot(const SeenTransactions *seen);
/* An SQL array of the 32-bit IDs that the stream has brought, and that the snapshot may not see. */
char *seen_transactions_later(const SeenTransactions *seen);
