/* How Kafka Connect's JSON converter and Debezium write values. These are all ValueReaders. */
#pragma once

#include "ingest/format/table_versions.h"

#define CONNECTOR_HINT(setting) HINT_LEAD "set " setting " in the connector" THEN_WRITE_AGAIN

/* With the column's `digits` as the scale. */
const char *connect_read_decimal(const TableColumn *column, const JsonNode *node, GString *text);
const char *connect_read_bytes(const TableColumn *column, const JsonNode *node, GString *text);
/* Bytes in a field of the type string. The schema does not say how they are encoded. */
const char *connect_read_encoded_bytes(const TableColumn *column, const JsonNode *node, GString *text);
/* A count since 1970, with the column's `digits` after the second. */
const char *connect_read_time_count(const TableColumn *column, const JsonNode *node, GString *text);
const char *connect_read_iso_time(const TableColumn *column, const JsonNode *node, GString *text);
const char *connect_read_iso_interval(const TableColumn *column, const JsonNode *node, GString *text);
/* An object that needs no schema: a decimal with its scale, a time, or an interval. An untyped scalar is left alone. */
const char *connect_read_struct(const TableColumn *column, const JsonNode *node, GString *text);
