/* Stored generated columns in a source's publication.
 *
 * From PostgreSQL 18 on, an update fails if the replica identity has a generated column that is not published. So a
 * publication from an older server must publish them after an upgrade. But the spokes and the row store lack their
 * values, and only a load could bring those. Such a publication therefore gets a comment, and capture goes on leaving
 * those columns to the targets. */
#pragma once

#include "postgres/client/database.h"

typedef enum {
    GENERATED_NOT_LOGGED,    /* the server is too old */
    GENERATED_NOT_PUBLISHED, /* the publication is from such a server */
    GENERATED_IGNORED,
    GENERATED_SENT, /* also if there is no publication yet */
} GeneratedColumns;

MUST_CHECK bool publication_read_generated(Database *database, const char *publication, GeneratedColumns *generated,
                                           GError **error);
/* Statements that publish the columns, and lead to GENERATED_IGNORED or GENERATED_SENT. */
char *publication_generated_sql(const char *publication, GeneratedColumns wanted);
