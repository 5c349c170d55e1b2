/* An ODBC driver that makes PostgreSQL look like Oracle. It is linked with psqlodbc, where the driver manager finds
 * every function that is not here. REWRITES is the path of rewrites.txt, and STATEMENT_LOG that of a file to append to.
 *
 * A call that Oracle's driver is known to refuse ends the process, because trailhub must never make it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <glib.h>
#include <sql.h>
#include <sqlext.h>
#include <stdbool.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
/* As the last alternative of a pattern, it keeps the others from starting inside quotes. */
#define SKIP_QUOTED "|(?:'[^']*'|\"[^\"]*\")(*SKIP)(*FAIL)"
#define MAX_TEXT_BYTES 4000
#define MAX_RAW_BYTES 2000

typedef struct {
    GRegex *pattern;
    char *replacement;
} Rewrite;

static const struct {
    const char *postgres;
    const char *odbc;
    int number;
} ERRORS[] = {
    {"08", "08S01", 3113},    {"22001", "HY000", 12899}, {"22003", "22003", 1438}, {"22008", "22008", 1841},
    {"22P02", "HY000", 1722}, {"23502", "HY000", 1400},  {"23503", "23000", 2291}, {"23505", "23000", 1},
    {"23514", "23000", 2290}, {"28", "28000", 1017},     {"3B001", "HY000", 1086}, {"40P01", "HY000", 60},
    {"42501", "HY000", 1031}, {"42601", "42000", 933},   {"42701", "42S21", 1430}, {"42703", "42S22", 904},
    {"42704", "42S12", 1418}, {"42883", "42000", 932},   {"42P01", "42S02", 942},  {"42P07", "42S01", 955},
    {"55P03", "HY000", 54},   {"57014", "HYT00", 1013},  {"57P01", "08S01", 28},   {"P0001", "HY000", 20000},
    {"U1408", "HY000", 1408}, {"U1450", "HY000", 1450},  {"U2327", "HY000", 2327},
};

static GArray *rewrites;

__attribute__((constructor)) static void read_rewrites(void)
{
    g_autofree char *text = NULL;

    g_assert(g_file_get_contents(REWRITES, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    rewrites = g_array_new(false, false, sizeof(Rewrite));
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) sides = g_strsplit(*line, " =>", 2);

        if (**line != '#' && **line != '\0') {
            g_autofree char *pattern = g_strconcat(g_strchomp(sides[0]), SKIP_QUOTED, NULL);
            Rewrite rewrite = {g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL),
                               g_strdup(g_strchug(sides[1]))};

            g_assert(rewrite.pattern != NULL);
            g_array_append_val(rewrites, rewrite);
        }
    }
}

/* Oracle folds a name to upper case, and PostgreSQL to lower case. So "T" becomes "t", and "t" becomes "T". */
static void swap_case_of_quoted_names(char *sql)
{
    char quote = '\0';

    for (char *at = sql; *at != '\0'; at++) {
        if (*at == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else if (quote == '"' && g_ascii_isalpha(*at)) {
            *at ^= 'a' ^ 'A';
        }
    }
}

/* The tests' own sessions call this too. */
char *translate(const char *oracle_sql)
{
    char *sql = g_strdup(oracle_sql);

    swap_case_of_quoted_names(sql);
    for (unsigned i = 0; i < rewrites->len; i++) {
        const Rewrite *rewrite = &g_array_index(rewrites, Rewrite, i);
        g_autofree char *before = sql;

        sql = g_regex_replace(rewrite->pattern, before, -1, 0, rewrite->replacement, 0, NULL);
    }
    return sql;
}

/* A NUL ends each statement in the log. */
static char *log_and_translate(const SQLCHAR *text, SQLINTEGER length)
{
    g_autofree char *sql = length == SQL_NTS ? g_strdup((const char *)text) : g_strndup((const char *)text, length);
    int log = open(STATEMENT_LOG, O_WRONLY | O_APPEND | O_CLOEXEC);

    g_assert(write(log, sql, strlen(sql) + 1) > 0);
    close(log);
    return translate(sql);
}

static void check_type(SQLSMALLINT c_type)
{
    if (c_type == SQL_C_SBIGINT || c_type == SQL_C_UBIGINT) {
        g_error("Oracle's ODBC driver has no 64-bit integers");
    }
}

/* Sends an empty value as NULL, by a change to the caller's lengths. trailhub sets those before it binds them. */
SQLRETURN SQLBindParameter(SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT direction, SQLSMALLINT c_type,
                           SQLSMALLINT type, SQLULEN size, SQLSMALLINT scale, SQLPOINTER values, SQLLEN width,
                           SQLLEN *lengths)
{
    const bool is_long = type == SQL_LONGVARCHAR || type == SQL_LONGVARBINARY;
    SQLULEN runs = 0;

    check_type(c_type);
    REAL(SQLGetStmtAttr)(statement, SQL_ATTR_PARAMSET_SIZE, &runs, 0, NULL);
    for (SQLULEN run = 0; run < runs; run++) {
        if (!is_long && lengths[run] > (c_type == SQL_C_BINARY ? MAX_RAW_BYTES : MAX_TEXT_BYTES)) {
            g_error("ORA-01461: parameter %d has %ld bytes, and is not bound as a LOB", number, lengths[run]);
        }
        lengths[run] = lengths[run] == 0 ? SQL_NULL_DATA : lengths[run];
    }
    return REAL(SQLBindParameter)(statement, number, direction, c_type, type, size, scale, values, width, lengths);
}

SQLRETURN SQLPrepare(SQLHSTMT statement, SQLCHAR *text, SQLINTEGER length)
{
    g_autofree char *sql = log_and_translate(text, length);

    return REAL(SQLPrepare)(statement, (SQLCHAR *)sql, SQL_NTS);
}

/* DDL commits before it runs, even if it then fails, and again afterwards. */
SQLRETURN SQLExecDirect(SQLHSTMT statement, SQLCHAR *text, SQLINTEGER length)
{
    g_autofree char *sql = log_and_translate(text, length);
    bool is_ddl = g_regex_match_simple("^\\s*(create|alter|drop|truncate)\\b", sql, G_REGEX_CASELESS, 0);
    const char *steps[] = {is_ddl ? "commit" : NULL, sql, is_ddl ? "commit" : NULL};
    SQLRETURN result = SQL_SUCCESS;

    for (size_t i = 0; i < G_N_ELEMENTS(steps) && result != SQL_ERROR; i++) {
        result = steps[i] != NULL ? REAL(SQLExecDirect)(statement, (SQLCHAR *)steps[i], SQL_NTS) : result;
    }
    return result;
}

SQLRETURN SQLGetData(SQLHSTMT statement, SQLUSMALLINT column, SQLSMALLINT c_type, SQLPOINTER value, SQLLEN size,
                     SQLLEN *length)
{
    check_type(c_type);
    return REAL(SQLGetData)(statement, column, c_type, value, size, length);
}

SQLRETURN SQLGetInfo(SQLHDBC connection, SQLUSMALLINT type, SQLPOINTER value, SQLSMALLINT size, SQLSMALLINT *length)
{
    if (type != SQL_DBMS_NAME && type != SQL_DBMS_VER) {
        return REAL(SQLGetInfo)(connection, type, value, size, length);
    }
    size_t written = g_strlcpy(value, type == SQL_DBMS_NAME ? "Oracle" : "19.00.0000", size);
    if (length != NULL) {
        *length = (SQLSMALLINT)written;
    }
    return SQL_SUCCESS;
}

/* An error that ERRORS lacks becomes ORA-00600, which stands for an internal error. */
SQLRETURN SQLGetDiagRec(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT record, SQLCHAR *state, SQLINTEGER *number,
                        SQLCHAR *message, SQLSMALLINT size, SQLSMALLINT *length)
{
    char text[SQL_MAX_MESSAGE_LENGTH];
    char postgres[SQL_SQLSTATE_SIZE + 1];
    const char *odbc = "HY000";
    SQLRETURN result =
        REAL(SQLGetDiagRec)(type, handle, record, (SQLCHAR *)postgres, number, (SQLCHAR *)text, sizeof text, length);

    if (!SQL_SUCCEEDED(result)) {
        return result;
    }
    *number = 600;
    for (size_t i = 0; i < G_N_ELEMENTS(ERRORS); i++) {
        if (g_str_has_prefix(postgres, ERRORS[i].postgres)) {
            odbc = ERRORS[i].odbc;
            *number = ERRORS[i].number;
        }
    }
    g_strlcpy((char *)state, odbc, sizeof postgres);
    *length = MIN(g_snprintf((char *)message, size, "[Oracle][ODBC][Ora]ORA-%05d: %s\n", *number, text), size - 1);
    return SQL_SUCCESS;
}
