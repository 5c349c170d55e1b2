#include "cli/daemon/sd_notify.h"

#include "base/log.h"
#include "cli/daemon/unix_datagram.h"

#include <unistd.h>

#define VARIABLE "NOTIFY_SOCKET"

struct SdNotifier {
    int fd; /* stays open, so that the watchdog works even at the limit of open files */
    UnixAddress manager;
    Alarm *watchdog;
    int64_t watchdog_ms;
};

static void notify(const SdNotifier *notifier, const char *state)
{
    g_autoptr(GError) failure = NULL;

    if (notifier->fd >= 0 && !unix_datagram_send(notifier->fd, &notifier->manager, state)) {
        error_from_errno(&failure, "%s to $" VARIABLE, state);
        log_error("trailhub", "cannot notify its service manager", failure);
    }
}

static void on_watchdog(void *context)
{
    const SdNotifier *notifier = context;

    notify(notifier, "WATCHDOG=1");
    alarm_set(notifier->watchdog, notifier->watchdog_ms);
}

static int64_t variable_as_number(const char *variable, int64_t fallback)
{
    const char *text = g_getenv(variable);

    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

SdNotifier *sd_notifier_start(Loop *loop)
{
    g_autoptr(GError) failure = NULL;
    SdNotifier *notifier = g_new0(SdNotifier, 1);

    notifier->fd = g_getenv(VARIABLE) != NULL ? unix_datagram_open(&notifier->manager, VARIABLE, &failure) : -1;
    notifier->watchdog = alarm_new(loop, on_watchdog, notifier);
    notifier->watchdog_ms = variable_as_number("WATCHDOG_USEC", 0) / 1000 / 2;
    if (failure != NULL) {
        log_error("trailhub", "cannot notify its service manager", failure);
    }
    notify(notifier, "READY=1");
    if (notifier->watchdog_ms > 0 && variable_as_number("WATCHDOG_PID", getpid()) == getpid()) {
        alarm_wake(notifier->watchdog);
    }
    return notifier;
}

void sd_notifier_stop(SdNotifier *notifier)
{
    notify(notifier, "STOPPING=1");
    if (notifier->fd >= 0) {
        close(notifier->fd);
    }
    alarm_free(notifier->watchdog);
    g_free(notifier);
}
