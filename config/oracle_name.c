#include "config/oracle_name.h"

#include <glib.h>

char *oracle_name_fold(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_islower(name[i])) {
            return g_strndup(name, length);
        }
    }
    return g_ascii_strdown(name, (gssize)length);
}
