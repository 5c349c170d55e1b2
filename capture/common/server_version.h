/* Minor releases of PostgreSQL with known bugs in logical decoding. Versions are as in server_version_num. No I/O. */
#pragma once

#include "base/error.h"

/* The first minor release of that major version with none of them, if the version is older; else 0. */
int server_minor_to_update_to(int version);

/* Fails with ERROR_PROBLEM for a release from before May 2025. Those skip the changes of a transaction that is open
 * while weakly locking DDL commits, and pg_replication_slot_advance() can let VACUUM remove catalog rows that decoding
 * needs. The releases of that May lose nothing, but can fail to decode a transaction at all. */
bool server_version_check(int version, GError **error);
