#include "target/sql/dialect/session_dialect.h"

static const char *const DRIVER_WORDS[] = {"oracle", "sqora", NULL};

/* The client's character set cannot be set in a session. Its default replaces all but ASCII by question marks. */
static const char *const ENVIRONMENT[] = {"NLS_LANG", "AMERICAN_AMERICA.AL32UTF8", NULL};

static const ConnectOption OPTIONS[] = {
    /* A session that has failed over would lack the settings. */
    {"FEN", .value = "F"},
    {"LOB", .value = "T"},
    {0},
};

static const char *const SETTINGS[] = {
    "ALTER SESSION SET TIME_ZONE = '+00:00'",
    "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN'",
    "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS'",
    "ALTER SESSION SET NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF6'",
    "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,'",
    "ALTER SESSION SET NLS_COMP = BINARY",
    "ALTER SESSION SET NLS_SORT = BINARY",
    "ALTER SESSION SET COMMIT_WAIT = WAIT",
    "ALTER SESSION SET DDL_LOCK_TIMEOUT = 1",
    NULL,
};

static const SessionCheck CHECKS[] = {
    {"SELECT COUNT(*) FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET' AND value = 'AL32UTF8'",
     .problem = "the database's character set is not AL32UTF8, so it would replace characters without an error",
     .hint = "use a database that was created with CHARACTER SET AL32UTF8"},
    {"SELECT COUNT(*) FROM dual WHERE LENGTH('\u00e9\U0001F600') = 2",
     .problem = "the ODBC driver does not send text as UTF-8",
     .hint = "export NLS_LANG=AMERICAN_AMERICA.AL32UTF8, and remove other character sets from the data source"},
    {0},
};

#define SPACE_HINT "add space to the tablespace"

static const NativeError ERRORS[] = {
    {1, .sqlstate = "23505"},
    {1452, .sqlstate = "23505"},
    {2299, .sqlstate = "23505"},
    {2437, .sqlstate = "23505"},
    {1400, .sqlstate = "23502"},
    {1407, .sqlstate = "23502"},
    {2290, .sqlstate = "23514"},
    {14400, .sqlstate = "23514"}, /* no partition for the row */
    {2291, 2292, .sqlstate = "23503"},
    {2091, .sqlstate = "23000"},  /* a deferred constraint */
    {24381, .sqlstate = "22000"}, /* some run of an array has failed; alone it gives its own error */
    {20000, 20999, .sqlstate = "P0001"},
    {12899, .sqlstate = "22001"},
    {1461, .sqlstate = "22001"},
    {1704, .sqlstate = "22001"},
    {1426, .sqlstate = "22003"},
    {1438, .sqlstate = "22003"},
    {1476, .sqlstate = "22012"},
    {1722, .sqlstate = "22000"},
    {1830, 1899, .sqlstate = "22008"},

    {60, .sqlstate = "40P01"},
    {4020, .sqlstate = "40P01"},
    {1555, .sqlstate = "40001"},
    {8177, .sqlstate = "40001"},
    {54, .sqlstate = "55P03"},
    {4021, .sqlstate = "55P03"},
    {30006, .sqlstate = "55P03"},
    {1013, .sqlstate = "57014"},
    {1536, .sqlstate = "53100", .hint = "raise the user's quota on the tablespace"},
    {1652, 1654, .sqlstate = "53100", .hint = SPACE_HINT},
    {1658, 1659, .sqlstate = "53100", .hint = SPACE_HINT},
    {1688, .sqlstate = "53100", .hint = SPACE_HINT},
    {1691, 1692, .sqlstate = "53100", .hint = SPACE_HINT},
    {30036, .sqlstate = "53100", .hint = SPACE_HINT},
    {257, .sqlstate = "53100", .hint = "free some space for the archived logs"},
    {4030, 4031, .sqlstate = "53200"},
    {18, .sqlstate = "53300"},
    {20, .sqlstate = "53300"},
    {2391, .sqlstate = "53300"},
    {28, .sqlstate = "57P01"},
    {1089, 1090, .sqlstate = "57P01"},
    {1092, .sqlstate = "57P01"},
    {1033, 1035, .sqlstate = "57P03"},
    {1109, .sqlstate = "57P03"},
    {1012, .sqlstate = "08006"},
    {2396, .sqlstate = "08006"},
    {3113, 3114, .sqlstate = "08006"},
    {3135, .sqlstate = "08006"},
    {12152, 12153, .sqlstate = "08006"},
    {12170, .sqlstate = "08006"},
    {12500, 12599, .sqlstate = "08006"},
    {25400, 25425, .sqlstate = "08006"},

    {1017, .sqlstate = "28P01"},
    {1045, .sqlstate = "28000"},
    {28000, 28001, .sqlstate = "28000"},
    {12154, .sqlstate = "3D000", .hint = "correct DBQ in the dsn, or the entry in tnsnames.ora"},
    {1031, .sqlstate = "42501"},
    {1950, .sqlstate = "42501", .hint = "give the user a quota on the tablespace"},
    {41900, .sqlstate = "42501"},
    {16000, .sqlstate = "25006"},
    {942, .sqlstate = "42P01"},
    {4043, .sqlstate = "42P01"},
    {904, .sqlstate = "42703"},
    {1418, .sqlstate = "42704"},
    {955, .sqlstate = "42P07"},
    {1408, .sqlstate = "42P07"},
    {957, .sqlstate = "42701"},
    {1430, .sqlstate = "42701"},
    {1450, .sqlstate = "54000"},
    {1792, 1793, .sqlstate = "54000"},
    {1000, .sqlstate = "53400", .hint = "raise the database's open_cursors"},
    {900, 999, .sqlstate = "42601"},
    {0},
};

const SessionDialect ORACLE_SESSION = {
    .oldest_version = {19},
    .driver_words = DRIVER_WORDS,
    .driver_hint = "Debian has no package for Oracle; install the Basic and ODBC packages of Oracle Instant Client, "
                   "and register the driver with their odbc_update_ini.sh",
    .environment = ENVIRONMENT,
    .options = OPTIONS,
    /* The driver refuses SQL_C_SBIGINT. If it passed a double on as a NUMBER, it would round it. */
    .sends_numbers_as_text = true,
    .max_short_bytes = 2000,
    .settings = SETTINGS,
    .checks = CHECKS,
    .identity_sql =
        "SELECT SYS_CONTEXT('USERENV', 'SERVER_HOST') || ' ' || SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME') || "
        "' ' || SYS_CONTEXT('USERENV', 'CON_NAME') || ' ' || SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') "
        "FROM dual",
    .ping_sql = "SELECT 1 FROM dual",
    .max_parameters = 32767,
    /* Each is a cursor, and open_cursors is 50 if it is not set. */
    .max_prepared = 40,
    .max_statement_bytes = 1000000000,
    .max_statement_hint = "exclude the large column, or shorten its value",
    .errors = ERRORS,
};
