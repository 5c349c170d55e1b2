/* The statements that create and alter tables, as far as they differ. A text is NULL if the database has no such thing.
 */
#pragma once

#include <stdbool.h>

typedef struct {
    bool commits_by_itself;    /* a DDL statement ends the open transaction, and cannot be rolled back */
    const char *table_options; /* the end of CREATE TABLE */
    bool swaps_tables;         /* `RENAME TABLE a TO b, c TO a` is atomic */
    /* Follows ALTER TABLE name. A transaction whose snapshot is older than that statement cannot read the table. */
    const char *rebuild_clause;
    /* Counts what a table has that another one under its name would lack. The parameter is the table's name. */
    const char *count_attachments;
    const char *attachment; /* what that counts, for messages */

    /* A lock that DDL does not release. The parameter is the source. The first query gives 1 if it got the lock. */
    const char *take_lock;
    const char *release_lock;
    /* While DDL waits for a table, the site's statements wait behind it. So it gives up soon, and is tried again. */
    const char *shorten_lock_wait;
    const char *restore_lock_wait;

    bool indexes_belong_to_tables;        /* DROP INDEX names the table */
    bool indexes_prefixes;                /* an index may hold only the start of a value: `name(length)` */
    bool unique_compares_nulls;           /* (1, NULL) is a duplicate of (1, NULL) */
    const char *const *unindexable_types; /* as SqlColumnInfo spells them; ends with NULL */
} DdlDialect;

extern const DdlDialect SQLITE_DDL;
extern const DdlDialect MARIADB_DDL;
extern const DdlDialect MYSQL_DDL;
extern const DdlDialect ORACLE_DDL;
