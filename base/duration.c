#include "base/duration.h"

#include <glib.h>

char *duration_format(double seconds)
{
    if (seconds >= 2 * 3600) {
        return g_strdup_printf("%.1f h", seconds / 3600);
    }
    return seconds >= 120 ? g_strdup_printf("%.0f min", seconds / 60)
                          : g_strdup_printf("%.*f s", seconds < 10 ? 1 : 0, seconds);
}
