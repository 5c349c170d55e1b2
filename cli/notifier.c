#include "cli/notifier.h"

#include "base/log.h"
#include "cli/mailbox.h"

#include <unistd.h>

#define VARIABLE "NOTIFY_SOCKET"

struct Notifier {
    int fd; /* kept, so that a daemon at its limit of open files is not taken for dead */
    Mailbox manager;
    Alarm *beat;
    int64_t beat_ms;
};

static void tell(const Notifier *notifier, const char *state)
{
    g_autoptr(GError) failure = NULL;

    if (notifier->fd >= 0 && !mailbox_send(notifier->fd, &notifier->manager, state)) {
        error_from_errno(&failure, "%s to $" VARIABLE, state);
        log_error("trailhub", "cannot notify its service manager", failure);
    }
}

static void on_beat(void *context)
{
    const Notifier *notifier = context;

    tell(notifier, "WATCHDOG=1");
    alarm_set(notifier->beat, notifier->beat_ms);
}

static int64_t number_in(const char *variable, int64_t otherwise)
{
    const char *text = g_getenv(variable);

    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

Notifier *notifier_start(Loop *loop)
{
    g_autoptr(GError) failure = NULL;
    Notifier *notifier = g_new0(Notifier, 1);
    const bool is_managed = g_getenv(VARIABLE) != NULL && mailbox_from_variable(&notifier->manager, VARIABLE, &failure);

    notifier->fd = is_managed ? mailbox_socket(&failure) : -1;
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

void notifier_stop(Notifier *notifier)
{
    tell(notifier, "STOPPING=1");
    if (notifier->fd >= 0) {
        close(notifier->fd);
    }
    alarm_free(notifier->beat);
    g_free(notifier);
}
