/* Tells whether two hubs would send the same rows and settings to the same agents. No I/O. */
#pragma once

#include "config/config.h"

/* Covers all that agents are told. It leaves out what differs between hosts, and the file's name and layout.
 * Never 0. */
uint64_t config_digest(const Config *config);
