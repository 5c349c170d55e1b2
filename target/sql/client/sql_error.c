#include "target/sql/client/sql_error.h"

#include "base/sqlstate.h"

static bool starts_with_any(const char *sqlstate, const char *const *prefixes)
{
    for (; *prefixes != NULL; prefixes++) {
        if (g_str_has_prefix(sqlstate, *prefixes)) {
            return true;
        }
    }
    return false;
}

const NativeError *sql_error_find(const SessionDialect *dialect, int number, const char *message)
{
    for (const NativeError *row = dialect->errors; row->sqlstate != NULL; row++) {
        if (number >= row->first && number <= MAX(row->first, row->last) &&
            (row->words == NULL || strstr(message, row->words) != NULL)) {
            return row;
        }
    }
    return NULL;
}

SqlErrorMeaning sql_error_from_odbc(const SessionDialect *dialect, int number, const char *odbc_state,
                                    const char *message)
{
    static const struct {
        const char *prefix;
        const char *sqlstate;
    } states[] = {
        {"08", CONNECTION_FAILURE}, {"HYT01", CONNECTION_FAILURE},
        {"HYT00", QUERY_CANCELED},  {"HY008", QUERY_CANCELED},
        {"HY001", "53200"},         {"42S01", "42P07"},
        {"42S02", "42P01"},         {"42S22", "42703"},
    };
    /* The classes that mean the same in ODBC. 02 and 21 do not: for trailhub they stand for a wrong number of rows. */
    static const char *const standard[] = {"22", "23", "28", "40", "42", NULL};
    const NativeError *row = dialect != NULL ? sql_error_find(dialect, number, message) : NULL;

    if (row != NULL) {
        return (SqlErrorMeaning){row->sqlstate, row->hint};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (g_str_has_prefix(odbc_state, states[i].prefix)) {
            return (SqlErrorMeaning){.sqlstate = states[i].sqlstate};
        }
    }
    return (SqlErrorMeaning){.sqlstate = starts_with_any(odbc_state, standard) ? odbc_state : "XX000"};
}

char *sql_error_odbc_text(const char *message)
{
    while (message[0] == '[' && strchr(message, ']') != NULL) {
        message = strchr(message, ']') + 1;
    }
    return g_strstrip(g_strndup(message, strcspn(message, "\n")));
}

bool sql_error_keeps_transaction(const char *sqlstate)
{
    static const char *const classes[] = {"22", "23", "42", "54", "P0", NULL};

    return starts_with_any(sqlstate, classes);
}

bool sql_error_set(GError **error, SqlErrorMeaning meaning, const char *message)
{
    /* The failures whose messages may quote a value. */
    static const char *const quoting[] = {"02", "21", "22", "23", "42000", "42601", "P0", "XX000", NULL};
    const ErrorCode code = sqlstate_classify(meaning.sqlstate);

    if (starts_with_any(meaning.sqlstate, quoting)) {
        sqlstate_fail_quoting(meaning.sqlstate, code, message, error);
    } else {
        error_set(error, code, "%s", message);
    }
    return meaning.hint != NULL && error_hint(error, "%s", meaning.hint);
}

bool sql_check_version(const Dialect *dialect, const char *version, GError **error)
{
    const unsigned *oldest = dialect->session->oldest_version;
    char *at = (char *)version;

    for (size_t i = 0; i < G_N_ELEMENTS(dialect->session->oldest_version); i++) {
        const uint64_t part = g_ascii_strtoull(at + (*at == '.'), &at, 10);
        if (part > oldest[i]) {
            return true;
        }
        if (part < oldest[i]) {
            error_set(error, ERROR_CONFIG, "%s %s is not supported", dialect->product, version);
            return error_hint(error, "upgrade it to %u.%u.%u or later", oldest[0], oldest[1], oldest[2]);
        }
    }
    return true;
}
