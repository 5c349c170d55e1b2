#include "postgres/definition/locale.h"

#include "postgres/definition/locale.sql.h"
#include "postgres/definition/locale_calls.sql.h"
#include "proto/message.h"

Pb__Locale *locale_read(Database *database, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, LOCALE_SQL, NULL, error);

    if (result == NULL) {
        return NULL;
    }
    Pb__Locale *locale = MESSAGE_NEW(locale);
    locale->casing = result_copy(result, 0, 0);
    locale->ordering = result_copy(result, 0, 1);
    locale->encoding = g_strdup(database_encoding(database));
    locale->libc = result_copy(result, 0, 2);
    locale->icu = result_copy(result, 0, 3);
    locale->builtin = result_copy(result, 0, 4);
    return locale;
}

bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error)
{
    static const LocaleUse columns[] = {USES_CASING,     USES_ORDERING, USES_COLLATION, USES_BYTES,
                                        USES_CHARACTERS, USES_LIBC,     USES_ICU,       USES_BUILTIN};

    if (!g_regex_match_simple("collid [1-9]", tree, G_REGEX_RAW, 0)) {
        return true;
    }
    g_autoptr(PGresult) result = database_query_prepared(database, LOCALE_CALLS_SQL, PARAMETERS(tree), error);
    for (size_t i = 0; result != NULL && i < G_N_ELEMENTS(columns); i++) {
        *use |= result_bool(result, 0, (int)i) ? columns[i] : 0;
    }
    return result != NULL;
}

static uint32_t encoding_differences(const char *left, const char *right)
{
    if (strcmp(left, right) == 0) {
        return 0;
    }
    /* To and from SQL_ASCII the bytes pass unchanged. */
    return strcmp(left, "SQL_ASCII") == 0 || strcmp(right, "SQL_ASCII") == 0 ? USES_CHARACTERS : USES_BYTES;
}

static bool versions_differ(const char *left, const char *right)
{
    return left[0] != '\0' && right[0] != '\0' && strcmp(left, right) != 0;
}

uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right)
{
    return (strcmp(left->casing, right->casing) != 0 ? USES_CASING : 0) |
           (strcmp(left->ordering, right->ordering) != 0 ? USES_ORDERING : 0) |
           encoding_differences(left->encoding, right->encoding) |
           (versions_differ(left->libc, right->libc) ? USES_LIBC : 0) |
           (versions_differ(left->icu, right->icu) ? USES_ICU : 0) |
           (versions_differ(left->builtin, right->builtin) ? USES_BUILTIN : 0);
}

char *locale_libraries(const Pb__Locale *locale, uint32_t use)
{
    return g_strdup_printf("libc %s icu %s builtin %s", (use & USES_LIBC) != 0 ? locale->libc : "",
                           (use & USES_ICU) != 0 ? locale->icu : "", (use & USES_BUILTIN) != 0 ? locale->builtin : "");
}

const char *locale_obstacle(uint32_t foreign_use)
{
    if ((foreign_use & (USES_CASING | USES_ORDERING)) != 0) {
        return "it depends on the database's locale, and the target has another";
    }
    if ((foreign_use & (USES_BYTES | USES_CHARACTERS)) != 0) {
        return "it depends on the database's encoding, and the target has another";
    }
    if ((foreign_use & USES_LIBRARY) != 0) {
        return (foreign_use & USES_LIBC) != 0
                   ? "it depends on the C library's locales, and the target has another version"
               : (foreign_use & USES_ICU) != 0
                   ? "it depends on ICU, and the target has another version"
                   : "it depends on PostgreSQL's Unicode tables, and the target has another major version";
    }
    return foreign_use != 0 ? "it depends on a collation that the target lacks" : NULL;
}
