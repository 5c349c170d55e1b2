#include "base/sqlstate.h"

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
    /* A data exception, NOT NULL, CHECK, and a trigger's RAISE. */
    static const char *const prefixes[] = {"22", "23502", "23514", "P0001"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(sqlstate, prefixes[i])) {
            return !g_str_equal(sqlstate, INVALID_TEXT);
        }
    }
    return false;
}
