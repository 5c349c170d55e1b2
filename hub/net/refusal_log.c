#include "hub/net/refusal_log.h"

#include "base/log.h"

enum {
    PERIOD_MS = 10000,
    LINES_PER_PERIOD = 20
};

struct RefusalLog {
    GHashTable *logged; /* the lines of this period, which began with the first */
    unsigned left_out;
    Alarm *period_end;
};

static void end_period(void *context)
{
    RefusalLog *refusals = context;

    if (refusals->left_out > 0) {
        log_info("hub", "has left %u more refusals out of this log", refusals->left_out);
    }
    refusals->left_out = 0;
    g_hash_table_remove_all(refusals->logged);
}

RefusalLog *refusal_log_new(Loop *loop)
{
    RefusalLog *refusals = g_new(RefusalLog, 1);

    *refusals = (RefusalLog){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0,
                             alarm_new(loop, end_period, refusals)};
    return refusals;
}

void refusal_log_free(RefusalLog *refusals)
{
    end_period(refusals);
    g_hash_table_unref(refusals->logged);
    alarm_free(refusals->period_end);
    g_free(refusals);
}

void refusal_log_add(RefusalLog *refusals, const char *what, const GError *cause)
{
    const guint count = g_hash_table_size(refusals->logged);

    if (count == 0) {
        alarm_set(refusals->period_end, PERIOD_MS);
    }
    if (count < LINES_PER_PERIOD && g_hash_table_add(refusals->logged, g_strconcat(what, cause->message, NULL))) {
        log_error("hub", what, cause);
    } else {
        refusals->left_out++;
    }
}
