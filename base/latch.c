#include "base/latch.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct Latch {
    int fd;
    atomic_bool is_set;
    atomic_bool cancelled;
};

Latch *latch_new(void)
{
    Latch *latch = g_new0(Latch, 1);

    latch->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (latch->fd < 0) {
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    }
    return latch;
}

void latch_free(Latch *latch)
{
    close(latch->fd);
    g_free(latch);
}

void latch_wake(Latch *latch)
{
    if (!atomic_exchange(&latch->is_set, true)) {
        eventfd_write(latch->fd, 1);
    }
}

void latch_cancel(Latch *latch)
{
    latch->cancelled = true;
    latch_wake(latch);
}

void latch_resume(Latch *latch)
{
    latch->cancelled = false;
}

bool latch_is_cancelled(const Latch *latch)
{
    return latch->cancelled;
}

bool latch_check(const Latch *latch, GError **error)
{
    return !latch->cancelled || error_set(error, ERROR_RETRY, "cancelled");
}

bool latch_wait_socket(Latch *latch, int fd, short events, int64_t timeout_ms, GError **error)
{
    struct pollfd watched[] = {{.fd = latch->fd, .events = POLLIN}, {.fd = fd, .events = events}};

    if (!latch->cancelled && poll(watched, G_N_ELEMENTS(watched), (int)MIN(timeout_ms, INT_MAX)) > 0 &&
        watched[0].revents != 0) {
        eventfd_t count = 0;
        eventfd_read(latch->fd, &count);
        latch->is_set = false;
    }
    return latch_check(latch, error);
}

bool latch_wait(Latch *latch, int64_t timeout_ms, GError **error)
{
    return latch_wait_socket(latch, -1, 0, timeout_ms, error);
}

bool latch_sleep(Latch *latch, int64_t duration_ms, GError **error)
{
    const int64_t deadline_ms = clock_ms() + duration_ms;

    while (clock_ms() < deadline_ms) {
        if (!latch_wait(latch, clock_until(deadline_ms), error)) {
            return false;
        }
    }
    return latch_check(latch, error);
}
