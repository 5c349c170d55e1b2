/* Reports the daemon's state to systemd through $NOTIFY_SOCKET: see sd_notify(3). Without that variable it does
 * nothing. A failure is only logged. */
#pragma once

#include "base/loop.h"

typedef struct SdNotifier SdNotifier;

/* Sends READY=1. If $WATCHDOG_USEC is set, `loop` then sends WATCHDOG=1 regularly. */
SdNotifier *sd_notifier_start(Loop *loop);
/* Sends STOPPING=1, and frees the notifier. */
void sd_notifier_stop(SdNotifier *notifier);
