#include "capture/common/visibility.h"

#include <glib.h>

/* The text is "xmin:xmax:open,open", in 64 bits. The stream's xids have 32. */
bool snapshot_sees(const char *snapshot, uint32_t xid)
{
    char *rest = snapshot != NULL ? strchr(snapshot, ':') : NULL;
    bool sees = rest != NULL && (int32_t)(xid - (uint32_t)g_ascii_strtoull(rest + 1, &rest, 10)) < 0;

    while (sees && rest[0] != '\0' && rest[1] != '\0') {
        sees = (uint32_t)g_ascii_strtoull(rest + 1, &rest, 10) != xid;
    }
    return sees;
}
