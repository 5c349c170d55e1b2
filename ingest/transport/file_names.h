/* What the name of a file in a feed's directory says. No I/O. */
#pragma once

#include "ingest/transport/transport_position.pb-c.h"

#include <glib.h>
#include <stdbool.h>

/* A tree in the order in which files are read. It frees its keys, which are names. */
GTree *file_name_tree_new(GDestroyNotify free_value);
/* Whether the file is hidden or temporary. */
bool file_name_is_ignored(const char *name);
/* The name without a suffix such as .gz, or NULL if it has none. */
char *file_name_uncompressed(const char *name);
/* Whether two names, in byte order, differ only by a number that is in the other order: 10.json and 9.json. */
bool file_names_count_down(const char *first, const char *second);

/* A position holds names as bytes, because they need not be UTF-8. The first borrows the name. */
ProtobufCBinaryData file_name_to_stored(const char *name);
char *file_name_from_stored(ProtobufCBinaryData name);
/* The name of the last file that a position has reached. Empty for NULL. */
char *directory_position_name(const Pb__DirectoryPosition *position);
/* Whether the position lies after the whole of a file with that name. False for NULL. */
bool directory_position_has_passed(const Pb__DirectoryPosition *position, const char *name);
