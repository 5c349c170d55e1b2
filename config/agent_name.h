/* Valid names of sources and spokes. They are also used in the names of directories, certificates and replication
 * slots. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    SOURCE_NAME_MAX_BYTES = 32,
    SPOKE_NAME_MAX_BYTES = 63,
};

static inline bool agent_name_is_valid(const char *name, size_t max_bytes)
{
    const size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-");

    return length > 0 && length <= max_bytes && name[length] == '\0' && name[0] != '.' && name[0] != '-';
}
