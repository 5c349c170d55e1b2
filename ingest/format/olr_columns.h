/* OpenLogReplicator's column lists, and how it writes their values. */
#pragma once

#include "ingest/format/row_images.h"

extern const ImageRules OLR_IMAGE_RULES;

/* A JsonSchemaReader for the array "columns". `tables` is the TableVersions. */
GArray *olr_columns_read(void *tables, const JsonNode *list, GError **error);
/* Works out what it means that the images, which have just been read, lack some columns. */
void olr_columns_fill_gaps(RowImages *row);
