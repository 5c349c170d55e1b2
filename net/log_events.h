/* A role's recent log, for the operator. */
#pragma once

#include "base/log.h"
#include "proto/message.h"

/* Adds what log_recall() gives to a reply that is on the heap. */
static inline void reply_add_events(Pb__Reply *reply, const char *who, const char *about)
{
    g_autoptr(GPtrArray) events = log_recall(who, about);

    for (guint i = 0; i < events->len; i++) {
        const LogEvent *kept = events->pdata[i];
        Pb__Event *event = MESSAGE_NEW(event);
        event->time_us = kept->time_us;
        event->level = kept->level;
        event->text = g_strdup(kept->text);
        MESSAGE_APPEND(reply, events, event);
    }
}
