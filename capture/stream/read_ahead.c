#include "capture/stream/read_ahead.h"

void read_ahead_clear(ReadAhead *ahead)
{
    g_clear_pointer(&ahead->events, g_ptr_array_unref);
    ahead->taken = ahead->peeked = 0;
}

void read_ahead_add(ReadAhead *ahead, const StreamEvent *event)
{
    const size_t length = event->kind == STREAM_DATA ? cursor_left(&event->data) : 0;
    StreamEvent *copy = g_malloc(sizeof *copy + length);

    *copy = *event;
    copy->data = cursor_over(length > 0 ? memcpy(copy + 1, event->data.at, length) : NULL, length);
    ahead->events = ahead->events != NULL ? ahead->events : g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(ahead->events, copy);
    ahead->peeked++;
}

bool read_ahead_peek(ReadAhead *ahead, StreamEvent *event)
{
    if (ahead->events == NULL || ahead->taken + ahead->peeked == ahead->events->len) {
        return false;
    }
    *event = *(const StreamEvent *)ahead->events->pdata[ahead->taken + ahead->peeked++];
    return true;
}

bool read_ahead_take(ReadAhead *ahead, StreamEvent *event)
{
    ahead->peeked = 0;
    if (!read_ahead_peek(ahead, event)) {
        read_ahead_clear(ahead);
        return false;
    }
    ahead->taken++;
    ahead->peeked = 0;
    return true;
}
