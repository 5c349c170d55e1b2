#include "target/sql/dialect/ddl_dialect.h"

/* The names of locks are shared by all of a server's databases, and have at most 64 characters. */
#define LOCK_NAME "SHA2(CONCAT('trailhub ', HEX(DATABASE()), ' ', HEX(?)), 256)"

/* Only the row format DYNAMIC has room for long keys. A foreign key follows its table to another name. */
#define COMMON_DDL                                                                                                \
    .commits_by_itself = true, .table_options = " ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4",      \
    .swaps_tables = true, .rebuild_clause = "FORCE",                                                              \
    .count_attachments = "SELECT COUNT(*) FROM information_schema.referential_constraints "                       \
                         "WHERE constraint_schema = DATABASE() AND ? IN (table_name, referenced_table_name)",     \
    .attachment = "foreign key", .take_lock = "SELECT GET_LOCK(" LOCK_NAME ", 5)",                                \
    .release_lock = "SELECT RELEASE_LOCK(" LOCK_NAME ")",                                                         \
    .shorten_lock_wait = "SET @trailhub_lock_wait = @@lock_wait_timeout, SESSION lock_wait_timeout = 1",          \
    .restore_lock_wait = "SET SESSION lock_wait_timeout = @trailhub_lock_wait", .indexes_belong_to_tables = true, \
    .indexes_prefixes = true

const DdlDialect MARIADB_DDL = {COMMON_DDL};

const DdlDialect MYSQL_DDL = {COMMON_DDL};
