/* The transport that reads the files of a directory, in the byte order of their names. */
#pragma once

#include "ingest/transport/transport.h"

Transport *directory_transport_open(const TransportOptions *options, GError **error);
MUST_CHECK bool directory_transport_check(const ConfigFeed *feed, GError **error);
