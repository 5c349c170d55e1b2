/* Minor releases of PostgreSQL with known bugs in logical decoding. Versions are as in server_version_num. No I/O. */
#pragma once

#include "base/error.h"

/* If this version has such a bug, the first minor release without any. Otherwise 0. */
int server_minor_to_update_to(int version);

/* Fails with ERROR_PROBLEM for a release from before May 2025. Those skip the changes of a transaction that is open
 * while DDL with a weak lock commits. Their pg_replication_slot_advance() can also let VACUUM remove catalog rows that
 * decoding needs. The releases of May 2025 lose nothing, but can fail to decode a transaction. */
bool server_version_check(int version, GError **error);
