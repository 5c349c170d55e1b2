/* Tells a service manager how the daemon is, through $NOTIFY_SOCKET: see sd_notify(3). Without that variable it does
 * nothing. A failure is logged, and the daemon goes on. */
#pragma once

#include "base/loop.h"

typedef struct SdNotifier SdNotifier;

/* Says that the daemon is ready. If $WATCHDOG_USEC asks for it, goes on to say from `loop` that it is alive. */
SdNotifier *sd_notifier_start(Loop *loop);
/* Says that the daemon is stopping, and frees the notifier. */
void sd_notifier_stop(SdNotifier *notifier);
