/* The names that a spoke makes up for its own tables, columns and indexes. Such a name shows who created the object,
 * even if the spoke was killed before it could record that. All are as the catalog spells them. No I/O. */
#pragma once

#include "target/sql/catalog/sql_names.h"
#include "target/sql/session/sql_target.h"

typedef enum {
    OWN_NAME_NEW,   /* a table or column that gets its name after the commit */
    OWN_NAME_SPARE, /* one that has made room for another */
    OWN_NAME_INDEX,
} OwnNameKind;

/* The name is a hash of the connection's source and the formatted text. */
char *sql_own_name(const SqlTarget *target, OwnNameKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool sql_own_name_is_of_kind(const SqlTarget *target, OwnNameKind kind, const char *name);
/* The same, but only if it was made up for the connection's source. */
bool sql_own_name_is_of_source(const SqlTarget *target, OwnNameKind kind, const char *name);
