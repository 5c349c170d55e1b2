/* Monotonic time, and delays that grow between tries. */
#pragma once

#include <glib.h>
#include <stdint.h>
static inline int64_t clock_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

/* Milliseconds from now to `deadline_ms`; 0 once it has passed. */
static inline int64_t clock_until(int64_t deadline_ms)
{
    const int64_t left_ms = deadline_ms - clock_ms();
    return MAX(left_ms, 0);
}

enum {
    AGE_UNKNOWN = -1
};

/* The time since `then_ms`. AGE_UNKNOWN if that is 0, which stands for never. */
static inline int64_t clock_age_us(int64_t then_ms)
{
    return then_ms != 0 ? (clock_ms() - then_ms) * 1000 : AGE_UNKNOWN;
}

/* The delay after `failures` failed tries in a row. It doubles from `first_ms` up to `longest_ms`. A random part of up
 * to a quarter is taken off, so that many agents do not try at the same moment. */
static inline int64_t clock_backoff(unsigned failures, int64_t first_ms, int64_t longest_ms)
{
    const int64_t doubled_ms = first_ms << MIN(failures, 20U);
    return (int64_t)((double)MIN(doubled_ms, longest_ms) * g_random_double_range(0.75, 1));
}
