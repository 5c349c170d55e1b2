/* How to read a table in pages, for a database whose ODBC driver holds a whole result in memory. */
#pragma once

typedef struct {
    const char *limit;       /* ends a SELECT; its parameter is the number of rows */
    const char *count_bytes; /* the function */
    /* The types whose ORDER BY disagrees with `>`, so that a page cannot start after a value. Ends with NULL. */
    const char *const *unordered_types;
    /* A table without a usable key is read from a temporary copy, whose rows are numbered. Neither statement commits.
     */
    const char *create_copy; /* a SELECT follows */
    const char *drop_copy;   /* if it exists */
    const char *copy_name;
    const char *copy_key;
    const char *copy_hint; /* for a user who may not create it */
} PagingDialect;

extern const PagingDialect MARIADB_PAGING;
