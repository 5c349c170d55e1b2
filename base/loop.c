#include "base/loop.h"

#include <event2/thread.h>
#include <glib.h>

struct Alarm {
    struct event *event;
    void (*callback)(void *context);
    void *context;
};

Loop *loop_new(void)
{
    Loop *loop = evthread_use_pthreads() == 0 ? event_base_new() : NULL;

    if (loop == NULL) {
        g_error("cannot make an event loop");
    }
    return loop;
}

void loop_free(Loop *loop)
{
    /* libevent frees closed connections on a later turn. */
    event_base_loop(loop, EVLOOP_NONBLOCK);
    event_base_free(loop);
}

void loop_run(Loop *loop)
{
    event_base_loop(loop, EVLOOP_NO_EXIT_ON_EMPTY);
}

void loop_quit(Loop *loop)
{
    event_base_loopexit(loop, NULL);
}

static void run_callback(evutil_socket_t fd G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *context)
{
    const Alarm *alarm = context;
    alarm->callback(alarm->context);
}

Alarm *alarm_new(Loop *loop, void (*callback)(void *context), void *context)
{
    Alarm *alarm = g_new(Alarm, 1);

    *alarm = (Alarm){evtimer_new(loop, run_callback, alarm), callback, context};
    return alarm;
}

void alarm_free(Alarm *alarm)
{
    event_free(alarm->event);
    g_free(alarm);
}

void alarm_wake(Alarm *alarm)
{
    event_active(alarm->event, EV_READ, 0);
}

void alarm_set(Alarm *alarm, int64_t delay_ms)
{
    const struct timeval delay = {.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000};
    evtimer_add(alarm->event, &delay);
}
