#include "postgres/definition/column_dependencies.h"

#include "postgres/definition/expression_objects.sql.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/money.h"
#include "proto/message.h"

#include <xxhash.h>

#define ANY_GENERATED_SQL "SELECT FROM pg_attribute WHERE attrelid = ANY ($1::regclass[]) AND attgenerated <> ''"

typedef struct {
    Database *database;
    DependencyVisitor visit;
    void *context;
    GHashTable *money; /* the column_key() of each column of money that has not been visited */
    uint32_t digits;
    Pb__Locale *locale; /* once it is needed */
} DependencyReader;

/* Both queries begin with the same three columns. */
static char *column_key(const PGresult *columns, int row)
{
    return g_strconcat(PQgetvalue(columns, row, EXPRESSION_RELATION), " ", PQgetvalue(columns, row, EXPRESSION_ATTNUM),
                       NULL);
}

/* `others` is everything that the column depends on, except money. `content` is the same without versions. Targets
 * store the hash, so its input must not change between releases. */
static void visit_column(const DependencyReader *reader, const PGresult *columns, int row, const char *others,
                         const char *content)
{
    g_autofree char *key = column_key(columns, row);
    const bool holds_money = g_hash_table_remove(reader->money, key);
    Pb__Dependency dependency = PB__DEPENDENCY__INIT;

    dependency.oid = (uint32_t)result_integer(columns, row, EXPRESSION_RELATION);
    dependency.attnum = (uint32_t)result_integer(columns, row, EXPRESSION_ATTNUM);
    dependency.hash = XXH3_64bits_withSeed(others, strlen(others), holds_money ? reader->digits : 0);
    dependency.content = XXH3_64bits_withSeed(content, strlen(content), holds_money ? reader->digits : 0);
    if (holds_money || others[0] != '\0') {
        reader->visit(reader->context, &dependency, PQgetvalue(columns, row, EXPRESSION_NAME));
    }
}

static bool visit_generated(DependencyReader *reader, const PGresult *expressions, int row, GError **error)
{
    uint32_t use = 0;

    if (!locale_find_use(reader->database, PQgetvalue(expressions, row, EXPRESSION_TREE), &use, error) ||
        ((use & USES_LIBRARY) != 0 && reader->locale == NULL &&
         (reader->locale = locale_read(reader->database, error)) == NULL)) {
        return false;
    }
    g_autofree char *libraries = (use & USES_LIBRARY) != 0 ? locale_libraries(reader->locale, use) : NULL;
    g_autofree char *others = g_strconcat(PQgetvalue(expressions, row, EXPRESSION_VERSION), libraries, NULL);
    g_autofree char *content = g_strconcat(PQgetvalue(expressions, row, EXPRESSION_OBJECTS), libraries, NULL);
    visit_column(reader, expressions, row, others, content);
    return true;
}

bool column_dependencies_read(Database *database, const char *oids, DependencyVisitor visit, void *context,
                              GError **error)
{
    g_autoptr(GHashTable) unvisited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    DependencyReader reader = {database, visit, context, unvisited, 0, NULL};
    g_autoptr(PGresult) money = money_find_columns(database, oids, &reader.digits, error);
    g_autoptr(PGresult) generated =
        money != NULL ? database_query(database, ANY_GENERATED_SQL, PARAMETERS(oids), error) : NULL;
    /* This query takes milliseconds to plan. Without generated columns, the empty result above is its answer too. */
    g_autoptr(PGresult) expressions =
        PQntuples(generated) > 0 ? database_query_prepared(database, EXPRESSION_OBJECTS_SQL, PARAMETERS(oids), error)
                                 : g_steal_pointer(&generated);
    bool ok = expressions != NULL;

    for (int row = 0; row < PQntuples(money); row++) {
        g_hash_table_add(unvisited, column_key(money, row));
    }
    for (int row = 0; ok && row < PQntuples(expressions); row++) {
        ok = visit_generated(&reader, expressions, row, error);
    }
    for (int row = 0; ok && row < PQntuples(money); row++) {
        visit_column(&reader, money, row, "", "");
    }
    message_free(reader.locale);
    return ok;
}
