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
    return locale;
}

bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error)
{
    static const LocaleUse columns[] = {USES_CASING, USES_ORDERING, USES_COLLATION};

    if (!g_regex_match_simple(":inputcollid [1-9]", tree, G_REGEX_RAW, 0)) {
        return true;
    }
    g_autoptr(PGresult) result = database_query(database, LOCALE_CALLS_SQL, PARAMETERS(tree), error);
    for (size_t i = 0; result != NULL && i < G_N_ELEMENTS(columns); i++) {
        *use |= result_bool(result, 0, (int)i) ? columns[i] : 0;
    }
    return result != NULL;
}

uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right)
{
    return (strcmp(left->casing, right->casing) != 0 ? USES_CASING : 0) |
           (strcmp(left->ordering, right->ordering) != 0 ? USES_ORDERING : 0);
}
