/* While a capture is not connected to the hub, it writes its report to a file, which `status` on the same host
 * reads. */
#pragma once

#include "config/config.h"
#include "proto/protocol.pb-c.h"

/* How often the file is written. A much older file is from a capture that has ended. */
enum {
    STATUS_FILE_MS = 1000
};

/* Ignores any failure. */
void status_file_write(const char *directory, const Pb__Report *report);
/* NULL unless that source's capture runs on this host, without a hub. */
Pb__Report *status_file_read(const Config *config, const ConfigSource *source);
