#include "postgres/locale.h"

#include "postgres/locale.sql.h"
#include "postgres/locale_calls.sql.h"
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
    return locale;
}

bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error)
{
    static const LocaleUse columns[] = {USES_CASING, USES_ORDERING, USES_COLLATION, USES_BYTES, USES_CHARACTERS};

    if (!g_regex_match_simple("collid [1-9]", tree, G_REGEX_RAW, 0)) {
        return true;
    }
    g_autoptr(PGresult) result = database_query(database, LOCALE_CALLS_SQL, PARAMETERS(tree), error);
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

uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right)
{
    return (strcmp(left->casing, right->casing) != 0 ? USES_CASING : 0) |
           (strcmp(left->ordering, right->ordering) != 0 ? USES_ORDERING : 0) |
           encoding_differences(left->encoding, right->encoding);
}

const char *locale_obstacle(uint32_t foreign_use)
{
    if ((foreign_use & (USES_CASING | USES_ORDERING)) != 0) {
        return "it depends on the database's locale, and the target has another";
    }
    if ((foreign_use & (USES_BYTES | USES_CHARACTERS)) != 0) {
        return "it depends on the database's encoding, and the target has another";
    }
    return foreign_use != 0 ? "it depends on a collation that the target lacks" : NULL;
}
