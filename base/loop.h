/* The process's one event loop. It owns every socket and timer; other threads reach it with alarm_wake(). */
#pragma once

#include <event2/event.h>
#include <stdint.h>

typedef struct event_base Loop;

/* A callback on the loop, run when woken or when its time is up. */
typedef struct Alarm Alarm;

Loop *loop_new(void);
void loop_free(Loop *loop);
/* Runs until loop_quit() is called, which may be before this call. */
void loop_run(Loop *loop);
void loop_quit(Loop *loop);

Alarm *alarm_new(Loop *loop, void (*callback)(void *context), void *context);
/* Call it on the loop's thread, once no other thread can wake the alarm. The callback may free its own alarm. */
void alarm_free(Alarm *alarm);
/* Runs the callback soon. Several calls may result in one run. Safe from any thread. */
void alarm_wake(Alarm *alarm);
/* Runs it once after `delay_ms`, in place of any earlier delay. */
void alarm_set(Alarm *alarm, int64_t delay_ms);
