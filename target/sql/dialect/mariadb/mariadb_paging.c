#include "target/sql/dialect/paging_dialect.h"

#include <stddef.h>

#define COPY_NAME "trailhub_rows"
#define COPY_KEY "trailhub_row"

const PagingDialect MARIADB_PAGING = {
    .limit = "LIMIT ?",
    .count_bytes = "LENGTH",
    .unordered_types = (const char *const[]){"enum", "set", "bit", "uuid", "inet4", "inet6", NULL},
    .create_copy =
        "CREATE TEMPORARY TABLE " COPY_NAME " (" COPY_KEY " BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB",
    .drop_copy = "DROP TEMPORARY TABLE IF EXISTS " COPY_NAME,
    .copy_name = COPY_NAME,
    .copy_key = COPY_KEY,
    .copy_hint = "grant the user CREATE TEMPORARY TABLES on the database",
};
