#include "cli/daemon/sd_notify.h"

#include "base/log.h"
#include "cli/daemon/unix_datagram.h"

#include <unistd.h>

#define VARIABLE "NOTIFY_SOCKET"

struct SdNotifier {
    int fd; /* kept, so that a daemon at its limit of open files is not taken for dead */
    UnixAddress manager;
    Alarm *beat;
    int64_t beat_ms;
};

static void tell(const SdNotifier *notifier, const char *state)
{
    g_autoptr(GError) failure = NULL;

    if (notifier->fd >= 0 && !unix_datagram_send(notifier->fd, &notifier->manager, state)) {
        error_from_errno(&failure, "%s to $" VARIABLE, state);
        log_error("trailhub", "cannot notify its service manager", failure);
    }
}

static void on_beat(void *context)
{
    const SdNotifier *notifier = context;

    tell(notifier, "WATCHDOG=1");
    alarm_set(notifier->beat, notifier->beat_ms);
}

static int64_t number_in(const char *variable, int64_t otherwise)
{
    const char *text = g_getenv(variable);

    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

SdNotifier *sd_notifier_start(Loop *loop)
{
    g_autoptr(GError) failure = NULL;
    SdNotifier *notifier = g_new0(SdNotifier, 1);
    const bool is_managed =
        g_getenv(VARIABLE) != NULL && unix_address_from_variable(&notifier->manager, VARIABLE, &failure);

    notifier->fd = is_managed ? unix_datagram_socket(&failure) : -1;
    notifier->beat = alarm_new(loop, on_beat, notifier);
    notifier->beat_ms = number_in("WATCHDOG_USEC", 0) / 1000 / 2;
    if (failure != NULL) {
        log_error("trailhub", "cannot notify its service manager", failure);
    }
    tell(notifier, "READY=1");
    if (notifier->beat_ms > 0 && number_in("WATCHDOG_PID", getpid()) == getpid()) {
        alarm_wake(notifier->beat);
    }
    return notifier;
}

void sd_notifier_stop(SdNotifier *notifier)
{
    tell(notifier, "STOPPING=1");
    if (notifier->fd >= 0) {
        close(notifier->fd);
    }
    alarm_free(notifier->beat);
    g_free(notifier);
}
