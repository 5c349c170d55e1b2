#include "target/sql/dialect/ddl_dialect.h"

#include <stddef.h>

/* DBMS_LOCK is not used, because an ordinary user may not call it. */
const DdlDialect ORACLE_DDL = {
    .commits_by_itself = true,
    .count_attachments = "SELECT COUNT(*) FROM user_tab_privs_made WHERE table_name = ?",
    .attachment = "grant",
    .shorten_lock_wait = "ALTER SESSION SET DDL_LOCK_TIMEOUT = 1",
    .unique_compares_nulls = true,
    .unindexable_types = (const char *const[]){"blob", "clob", "nclob", NULL},
};
