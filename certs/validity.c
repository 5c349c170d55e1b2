#include "certs/validity.h"

enum {
    BACKDATE_SECONDS = 60 * 60,
    WARNING_SECONDS = 90 * DAY_SECONDS
};

int64_t validity_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

Validity validity_lasting(int64_t seconds, int64_t earliest)
{
    const int64_t backdated = validity_now() - BACKDATE_SECONDS;
    const int64_t from = MAX(backdated, earliest);

    return (Validity){from, from + seconds};
}

int64_t validity_seconds(Validity validity)
{
    return MAX(validity.until - validity.from, DAY_SECONDS);
}

bool validity_is_due(Validity validity, int64_t now)
{
    return validity.until - now < validity_seconds(validity) / 3;
}

bool validity_is_ending(Validity validity, int64_t now)
{
    const int64_t quarter = validity_seconds(validity) / 4;

    return validity.until != 0 && validity.until - now < MIN(quarter, WARNING_SECONDS);
}

char *validity_format(int64_t time)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time);

    return moment != NULL ? g_date_time_format_iso8601(moment) : g_strdup("an unknown time");
}
