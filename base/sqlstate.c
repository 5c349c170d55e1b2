#include "base/sqlstate.h"

#include <inttypes.h>

ErrorCode sqlstate_classify(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        ErrorCode code;
    } classes[] = {
        {"08P01", ERROR_PROBLEM}, {"08", ERROR_RETRY},           {"40", ERROR_RETRY},
        {"53400", ERROR_PROBLEM}, {"53", ERROR_RETRY},           {"55006", ERROR_RETRY},
        {"55P03", ERROR_RETRY},   {"57", ERROR_RETRY},           {"22", ERROR_CONFLICT},
        {"23", ERROR_CONFLICT},   {MISSING_ROW, ERROR_CONFLICT}, {TOO_MANY_ROWS, ERROR_CONFLICT},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (g_str_has_prefix(sqlstate, classes[i].prefix)) {
            return classes[i].code;
        }
    }
    return ERROR_PROBLEM;
}

bool sqlstate_refuses_values(const char *sqlstate)
{
    /* A data exception, NOT NULL, CHECK, a row that is too large, and a trigger's RAISE. */
    static const char *const prefixes[] = {"22", "23502", "23514", "54000", "P0001"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(sqlstate, prefixes[i])) {
            return !g_str_equal(sqlstate, INVALID_TEXT);
        }
    }
    return false;
}

const char *sqlstate_fail_row_count(int64_t found, int64_t expected, const char *subject, const char *detail,
                                    GError **error)
{
    if (found == 0) {
        error_set(error, ERROR_CONFLICT, "%s matched no row", subject);
    } else {
        error_set(error, ERROR_CONFLICT, "%s matched %" PRId64 " rows in place of %" PRId64, subject, found, expected);
    }
    error_append_values(error, "%s", detail != NULL ? detail : "");
    return found < expected ? MISSING_ROW : TOO_MANY_ROWS;
}

bool sqlstate_label_failure(const char *subject, const char *detail, GError **error)
{
    error_prefix(error, ": ");
    error_prefix_values(error, "%s", detail != NULL ? detail : "");
    return error_prefix(error, "%s failed", subject);
}

bool sqlstate_fail_quoting(const char *sqlstate, ErrorCode code, const char *message, GError **error)
{
    error_set(error, code, "SQLSTATE %s", sqlstate);
    return error_append_values(error, ": %s", message);
}

bool sqlstate_add_hints(const char *sqlstate, const char *hint, const char *value_hint, GError **error)
{
    const char *text = sqlstate_refuses_values(sqlstate) ? value_hint : hint;
    g_auto(GStrv) hints = g_strsplit(text != NULL && !error_is(*error, ERROR_RETRY) ? text : "", "\n", 2);

    for (char **line = hints; *line != NULL; line++) {
        error_hint(error, "%s", *line);
    }
    return false;
}
