#include "target/sql/dialect/session_dialect.h"

static const char *const DRIVER_WORDS[] = {"maria", "maodbc", "[ma-", "mysql", "myodbc", NULL};

static const ConnectOption OPTIONS[] = {
    /* Makes an UPDATE count the rows that it finds. The other bits would reconnect, or change types and cursors. */
    {"OPTION", .value = "2"},
    {"OPTIONS", .value = NULL},
    /* A new session would lack the settings, and the first half of the transaction. */
    {"AUTO_RECONNECT", .value = "0"},
    {"CHARSET", .value = "utf8mb4"},
    {"CONN_TIMEOUT", .value = "10", .is_default = true},
    {0},
};

/* It comes first and alone, because the server's own mode can change how the other settings are parsed. */
#define SET_MODE "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"

/* wait_timeout frees the locks of a spoke that has been cut off. A spoke that is connected pings more often. */
#define SET_COMMON                                                                                                  \
    "SET SESSION character_set_client = utf8mb4, character_set_results = utf8mb4, time_zone = '+00:00', "           \
    "lc_messages = 'en_US', foreign_key_checks = 0, unique_checks = 1, sql_safe_updates = 0, sql_big_selects = 1, " \
    "sql_select_limit = 18446744073709551615, group_concat_max_len = 1048576, completion_type = 'NO_CHAIN', "       \
    "default_storage_engine = InnoDB, wait_timeout = 60, lock_wait_timeout = 30, innodb_lock_wait_timeout = 30, "

/* READ COMMITTED locks no gaps between rows. But InnoDB refuses it if the binary log holds statements. */
#define ISOLATION "IF(@@log_bin AND @@binlog_format = 'STATEMENT', 'REPEATABLE-READ', 'READ-COMMITTED')"

/* innodb_strict_mode refuses a table whose rows could be too large. Without it, InnoDB refuses only such a row. On
 * MySQL the setting needs a privilege. */
static const char *const MARIADB_SETTINGS[] = {
    SET_MODE,
    SET_COMMON "collation_connection = utf8mb4_nopad_bin, tx_isolation = " ISOLATION ", tx_read_only = 0, "
               "max_statement_time = 0, idle_transaction_timeout = 0, idle_write_transaction_timeout = 0, "
               "idle_readonly_transaction_timeout = 0, innodb_strict_mode = 0",
    NULL,
};

static const char *const MYSQL_SETTINGS[] = {
    SET_MODE,
    SET_COMMON "collation_connection = utf8mb4_0900_bin, transaction_isolation = " ISOLATION ", "
               "transaction_read_only = 0, max_execution_time = 0",
    NULL,
};

static const SessionCheck CHECKS[] = {
    {"SELECT DATABASE() IS NOT NULL", .problem = "the dsn names no database", .hint = "add Database=NAME to it"},
    /* For a driver that has only the wide calls, unixODBC reads a statement as Latin-1. */
    {"SELECT HEX('\xc3\xa9') = 'C3A9'", .problem = "this ODBC driver changes names that are not ASCII",
     .hint = "use MySQL's ANSI driver instead of its Unicode driver, or MariaDB's driver; both take all of Unicode"},
    {"SELECT @@innodb_flush_log_at_trx_commit IN (1, 3)",
     .problem = "the server does not sync its commits, so after a crash the spoke may have to be copied again",
     .hint = "SET GLOBAL innodb_flush_log_at_trx_commit = 1", .is_warning = true},
    {0},
};

#define DISK_HINT "free some space on the server's disk"

/* MariaDB and MySQL share the numbers below 1900. Above, no number that is listed here has two meanings for a
 * statement that trailhub sends, unless its row has `words`. */
static const NativeError ERRORS[] = {
    {1062, .sqlstate = "23505"},
    {1586, .sqlstate = "23505"},
    {1022, .sqlstate = "23505"},
    {1048, .sqlstate = "23502"},
    {1364, .sqlstate = "23502"},
    {1451, 1452, .sqlstate = "23503"},
    {3819, .sqlstate = "23514", .words = "Check constraint"},
    {4025, .sqlstate = "23514", .words = "CONSTRAINT"},
    {1526, .sqlstate = "23514"}, /* no partition for the row */
    {1644, .sqlstate = "P0001"},
    {1406, .sqlstate = "22001"},
    {1264, .sqlstate = "22003"},
    {1690, .sqlstate = "22003"},
    {1292, .sqlstate = "22007"},
    {1265, .sqlstate = "22000"},
    {1366, .sqlstate = "22000"},
    {1300, .sqlstate = "22021"},
    {3140, .sqlstate = "22032", .words = "JSON"},
    {1365, .sqlstate = "22012"},

    {1213, .sqlstate = "40P01"},
    {1020, .sqlstate = "40001"},
    {1412, .sqlstate = "40001"}, /* the table was rebuilt during the transaction */
    {1615, .sqlstate = "40001"}, /* the statement must be prepared again */
    {1205, .sqlstate = "55P03", .hint = "SHOW PROCESSLIST lists the sessions that may hold the lock"},
    {1317, .sqlstate = "57014"},
    {1053, .sqlstate = "57P01"},
    {1927, .sqlstate = "57P01"},
    {1047, .sqlstate = "57P03"}, /* a Galera node is not ready */
    {1021, .sqlstate = "53100", .hint = DISK_HINT},
    {1114, .sqlstate = "53100", .hint = DISK_HINT},
    {1, 1999, .sqlstate = "53100", .hint = DISK_HINT, .words = "No space left on device"},
    {1037, 1038, .sqlstate = "53200"},
    {1041, .sqlstate = "53200"},
    {1040, .sqlstate = "53300"},
    {1203, .sqlstate = "53300"},
    {1226, .sqlstate = "53300"},
    {1461, .sqlstate = "53000", .hint = "raise the server's max_prepared_stmt_count"},
    {1153, .sqlstate = "54000", .hint = "raise the server's max_allowed_packet"},
    {1152, 1161, .sqlstate = "08006"},
    {2002, 2003, .sqlstate = "08006"},
    {2005, 2006, .sqlstate = "08006"},
    {2013, .sqlstate = "08006"},
    {2055, .sqlstate = "08006"},
    {4031, .sqlstate = "08006", .words = "disconnected"},

    {1045, .sqlstate = "28P01"},
    {1698, .sqlstate = "28P01"},
    {1130, .sqlstate = "28000"},
    {1049, .sqlstate = "3D000", .hint = "create the database, or correct its name in the dsn"},
    {1044, .sqlstate = "42501"},
    {1142, 1143, .sqlstate = "42501", .hint = "`trailhub check` prints the GRANT that the user needs"},
    {1227, .sqlstate = "42501"},
    {1290, .sqlstate = "25006", .hint = "turn the server's read_only off, or put a writable server into the dsn"},
    {1792, .sqlstate = "25006"},
    {1836, .sqlstate = "25006"},
    {1146, .sqlstate = "42P01"},
    {1051, .sqlstate = "42P01"},
    {1054, .sqlstate = "42703"},
    {1091, .sqlstate = "42704"},
    {1050, .sqlstate = "42P07"},
    {1061, .sqlstate = "42P07"},
    {1060, .sqlstate = "42701"},
    {1064, .sqlstate = "42601"},
    {1069, 1071, .sqlstate = "54000"},
    {1118, .sqlstate = "22001", .words = "Row size too large (>",
     .hint = "InnoDB limits the size of a row's short values; leave some columns out with `exclude`"},
    {1117, 1118, .sqlstate = "54000"},
    {1197, .sqlstate = "54000", .hint = "raise the server's max_binlog_cache_size"},
    {1206, .sqlstate = "53400", .hint = "raise the server's innodb_buffer_pool_size"},
    {0},
};

/* The driver counts parameters in 16 bits, and the time that it takes to prepare grows with their square. */
#define COMMON_FIELDS                                                                                             \
    .driver_words = DRIVER_WORDS,                                                                                 \
    .driver_hint = "install the Debian package odbc-mariadb, and write Driver={MariaDB Unicode}; it also serves " \
                   "MySQL",                                                                                       \
    .checks = CHECKS, .ping_sql = "SELECT 1", .releases_savepoints = true, .max_parameters = 16000,               \
    .max_prepared = 200, .max_statement_sql = "SELECT @@max_allowed_packet",                                      \
    .max_statement_hint = "SET GLOBAL max_allowed_packet = 1073741824", .errors = ERRORS

const SessionDialect MARIADB_SESSION = {
    COMMON_FIELDS,
    .oldest_version = {10, 5, 2},
    .options = OPTIONS,
    .settings = MARIADB_SETTINGS,
    .identity_sql = "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id, HEX(@@datadir), HEX(DATABASE()))",
};

/* It needs no options besides MariaDB's. */
const SessionDialect MYSQL_SESSION = {
    COMMON_FIELDS,
    .oldest_version = {8, 0, 17},
    .settings = MYSQL_SETTINGS,
    .identity_sql = "SELECT CONCAT_WS(' ', @@server_uuid, HEX(DATABASE()))",
};
