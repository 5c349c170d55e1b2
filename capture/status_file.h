/* While a capture has no hub to report to, it leaves its report in its directory, for `status` on the same host. */
#pragma once

#include "config/config.h"
#include "proto/protocol.pb-c.h"

/* How often it is written. One that is much older is from a capture that has ended. */
enum {
    STATUS_FILE_MS = 1000
};

/* Does nothing if the disk does not allow it. */
void status_file_write(const char *directory, const Pb__Report *report);
/* NULL unless that source's capture runs on this host, without a hub. */
Pb__Report *status_file_read(const Config *config, const ConfigSource *source);
