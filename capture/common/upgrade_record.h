/* Notices that pg_upgrade has moved a source to another server.
 *
 * `prepare` records the server next to the slot. After an upgrade, the next `prepare` records the new server, the
 * former one, and whether it could keep the slot. Capture waits for that record (capture/pg_upgrade/take_over.h). */
#pragma once

#include "postgres/client/database.h"

typedef struct {
    bool is_pending;        /* the server was upgraded, and `prepare` has not run since */
    char system[24];        /* the recorded server's identifier; empty if an older release made the record */
    int version;            /* its major version, or 0 */
    bool follows_upgrade;   /* the record was made after an upgrade */
    char former_system[24]; /* the `system` before that upgrade */
    uint32_t slot_xmin;     /* if `prepare` then kept the slot: the first transaction after the upgrade; otherwise 0 */
    int64_t first_xid;      /* the first transaction of the new server, or a later one; 0 if unknown */
} UpgradeRecord;

/* `system` is this server's identifier. The schema trailhub must have been checked. All zero if there is no record. */
MUST_CHECK bool upgrade_record_read(Database *database, const char *slot, const char *system, UpgradeRecord *record,
                                    GError **error);

/* All zero unless the slot has every change since the upgrade. */
typedef struct {
    uint32_t xmin;
    uint64_t lsn;
} KeptSlot;

/* For a pending upgrade. */
MUST_CHECK bool upgrade_record_check_slot(const UpgradeRecord *record, Database *database, const char *slot,
                                          KeptSlot *kept, GError **error);
/* Sets the error for a pending upgrade. */
bool upgrade_record_report(const UpgradeRecord *record, Database *database, const char *source, const char *slot,
                           GError **error);
