/* What GoldenGate's Kafka Connect handler does otherwise than its JSON formatter. It gives most numbers as floats. And
 * it writes null for a column that the trail lacks, which only a flag such as NAME_isMissing tells from NULL. */
#pragma once

#include "ingest/format/row_images.h"

/* A JsonSchemaReader. `tables` is the TableVersions. */
GArray *goldengate_connect_schema(void *tables, const JsonNode *schema, GError **error);
bool goldengate_connect_is_flag(Value member);
/* Corrects the images, which have just been read. */
void goldengate_connect_find_missing(RowImages *row, const JsonNode *before, const JsonNode *after);
