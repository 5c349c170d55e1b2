/* A source's replication slot, and whether it still continues our trail. */
#pragma once

#include "capture/common/context.h"
#include "postgres/admin/database_identity.h"

typedef struct {
    const CaptureContext *capture;
    const char *name;
} ReplicationSlot;

typedef struct {
    uint64_t confirmed_lsn;
    uint64_t restart_lsn;
    uint64_t server_lsn; /* how far the log is flushed */
    int64_t now_us;
    bool is_active;
} SlotState;

/* For slot_check(): the trail has begun, but the slot may be anywhere. */
#define SLOT_ANY_LSN UINT64_MAX

/* `lsn` is where the trail ends, or 0 if the trail has not begun. Fails with ERROR_PROBLEM if the slot is missing or
 * has moved past `lsn`. The server would silently skip to the slot's position, so check after you have acquired the
 * slot. */
MUST_CHECK bool slot_check(const ReplicationSlot *slot, Database *database, uint64_t lsn, SlotState *state,
                           GError **error);
/* The same, once no process is reading the slot. Fails with ERROR_RETRY if that takes more than a few seconds. */
MUST_CHECK bool slot_await_release(const ReplicationSlot *slot, Database *database, uint64_t lsn, SlotState *state,
                                   GError **error);
/* Moves a slot that nobody is reading. The server reads its log up to `lsn` for that. */
MUST_CHECK bool slot_advance(const ReplicationSlot *slot, Database *database, uint64_t lsn, GError **error);

/* Finds the source's open transactions that have written. No slot, and so no snapshot, can be made until they end.
 * Pass NULL in `*transactions` at first. Later calls then look only for the transactions that were found before. If
 * there are any, sets `*description` to a text about the oldest. */
MUST_CHECK bool slot_find_writers(Database *database, char **transactions, char **description, GError **error);

/* What `prepare` recorded when it made the slot. All zero if there is no record. */
typedef struct {
    uint64_t lsn;
    int64_t reset_us;
} SlotRecord;

MUST_CHECK bool slot_read_record(const char *name, Database *database, SlotRecord *record, GError **error);

/* Adds a hint on how to give up the trail and begin a new epoch. */
bool slot_hint_reset(const char *source, GError **error);

/* Sets the error for a slot that is gone, or that the server has invalidated. */
bool slot_report_loss(Database *database, const char *source, const char *name, bool is_invalid, GError **error);
