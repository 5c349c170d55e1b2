/* Takes a trail from a source's old server to the one that pg_upgrade has made of it. All calls block. */
#pragma once

#include "capture/common/slot.h"
#include "capture/common/upgrade_record.h"
#include "trail/writer.h"

/* All borrowed. */
typedef struct {
    const ReplicationSlot *slot;
    Database *database;
    const SlotRecord *slot_record;
    const UpgradeRecord *upgrade;
    const Pb__Origin *origin; /* the server as it is now */
    TrailWriter *writer;
} TakeOver;

/* Fails with ERROR_PROBLEM while an upgrade waits for `prepare`. First tries to bring the publication up to the new
 * version, so that the application's updates need not wait for the operator. */
MUST_CHECK bool take_over_check_prepared(const TakeOver *take_over, GError **error);
/* Whether `prepare` has found this server to be an upgrade of the one that the trail's last cut is from. */
bool take_over_is_due(const TakeOver *take_over, const Pb__Cut *last);
/* If no change can have been missed, makes `last` a cut of the new server, and appends it to the trail. Otherwise
 * sets `*needs_new_epoch`. Fails with ERROR_PROBLEM if the upgrade was made from an older copy of the source. */
MUST_CHECK bool take_over_run(const TakeOver *take_over, Pb__Cut **last, bool *needs_new_epoch, GError **error);
