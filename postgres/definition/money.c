#include "postgres/definition/money.h"

#include "plan/type_oids.h"
#include "postgres/catalog/column_names.h"
#include "postgres/client/quote.h"
#include "postgres/definition/money_columns.sql.h"
#include "postgres/definition/money_digits.sql.h"

#define LOCALE_SQL "SELECT reset_val FROM pg_settings WHERE name = 'lc_monetary'"

enum {
    OID_MONEY_ARRAY = 791,
    PINNED_DIGITS = 2 /* of the lc_monetary in session_settings.sql */
};

bool type_is_money(uint32_t oid)
{
    return oid == OID_MONEY || oid == OID_MONEY_ARRAY;
}

static bool read_digits(Database *database, uint32_t *digits, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, MONEY_DIGITS_SQL, NULL, error);

    if (result == NULL) {
        return false;
    }
    *digits = (uint32_t)result_integer(result, 0, 0);
    if (result_bool(result, 0, 1)) {
        error_set(error, ERROR_RETRY, "lc_monetary has been reset since this session began");
        return database_is_pooled(database) && error_hint(error, "run RECONNECT in the pooler's console");
    }
    return true;
}

static bool need_is_money(const Pb__Need *need)
{
    return strcmp(need->label, "money") == 0;
}

bool money_read_need(Database *database, Pb__Need *need, GError **error)
{
    return !need_is_money(need) || read_digits(database, &need->fraction_digits, error);
}

bool money_check_need(const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    if (wanted->fraction_digits == own->fraction_digits) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "the type %s on the target may not hold the source's values exactly: its lc_monetary has %u digits after "
              "the point, and the source's %u",
              own->label, own->fraction_digits, wanted->fraction_digits);
    return error_hint(error, "give the target the source's lc_monetary; `trailhub check` prints the statement");
}

static const Pb__Need *find_need(const Pb__TableDefinition *definition)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        if (need_is_money(definition->needs[i])) {
            return definition->needs[i];
        }
    }
    return NULL;
}

bool money_check_definition(const Pb__TableDefinition *wanted, const Pb__TableDefinition *own, GError **error)
{
    return find_need(wanted) == NULL || find_need(own) == NULL ||
           money_check_need(find_need(wanted), find_need(own), error);
}

PGresult *money_find_columns(Database *database, const char *oids, uint32_t *digits, GError **error)
{
    g_autoptr(PGresult) columns = database_query_prepared(database, MONEY_COLUMNS_SQL, PARAMETERS(oids), error);

    return PQntuples(columns) == 0 || read_digits(database, digits, error) ? g_steal_pointer(&columns) : NULL;
}

/* An expression that is only a column's name passes the value on unchanged, and so does not count. */
static const Pb__MappedColumn *find_computation(const Pb__Table *table)
{
    for (size_t i = 0; i < table->n_map; i++) {
        const Pb__MappedColumn *mapped = table->map[i];

        for (size_t k = 0; k < table->n_columns; k++) {
            const Pb__Column *column = table->columns[k];

            if (type_is_money(column->base_type_oid) && strcmp(mapped->expression, column->name) != 0 &&
                column_names_contain(mapped->names, mapped->n_names, column->name)) {
                return mapped;
            }
        }
    }
    return NULL;
}

bool money_check_map(Database *source, const Pb__Table *table, GPtrArray *faults, GError **error)
{
    const Pb__MappedColumn *mapped = find_computation(table);
    uint32_t digits = PINNED_DIGITS;

    if (mapped != NULL && !read_digits(source, &digits, error)) {
        return false;
    }
    if (mapped != NULL && digits != PINNED_DIGITS) {
        finding_remedy(findings_add(faults, SEVERITY_MISTAKE, "map", mapped->place,
                                    "map of %s: %s would read money as having %d digits after the point, and the "
                                    "source's lc_monetary has %u",
                                    table->label, mapped->column, PINNED_DIGITS, digits),
                       "send the column as it is, and convert it in a view on the target");
    }
    return true;
}

bool money_read_use(Database *source, const GPtrArray *tables, MoneyUse *use, GError **error)
{
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < tables->len; i++) {
        array_add_number(oids, ((const Pb__Table *)tables->pdata[i])->oid);
    }
    g_autofree char *sql =
        g_strdup_printf("SELECT attname || ' of ' || attrelid::regclass, (" LOCALE_SQL ") FROM (%s) AS found LIMIT 1",
                        MONEY_COLUMNS_SQL);
    g_autoptr(PGresult) found = database_query(source, sql, PARAMETERS(oids->str), error);
    *use = PQntuples(found) > 0 ? (MoneyUse){result_copy(found, 0, 0), result_copy(found, 0, 1)} : (MoneyUse){0};
    return found != NULL;
}

void money_use_clear(MoneyUse *use)
{
    g_free(use->column);
    g_free(use->locale);
}

bool money_check_locale(Database *target, const MoneyUse *use, const char *source, const char *place,
                        GPtrArray *findings, GError **error)
{
    if (use->column == NULL) {
        return true;
    }
    /* en_US.UTF-8 and en_US.utf8 are the same locale. */
    g_autoptr(PGresult) other = database_query(
        target,
        LOCALE_SQL " AND lower(replace(reset_val, '-', '') COLLATE \"C\") <> lower(replace($1, '-', '') COLLATE \"C\")",
        PARAMETERS(use->locale), error);
    if (PQntuples(other) > 0) {
        g_autofree char *database = quoted_identifier(PQdb(target->connection));
        g_autofree char *wanted = quoted_literal(use->locale);
        Finding *finding = findings_add(findings, SEVERITY_WARNING, "money", place,
                                        "lc_monetary is %s on the target and %s on source %s, so that money, as in the "
                                        "column %s, may read as another amount",
                                        PQgetvalue(other, 0, 0), use->locale, source, use->column);
        finding_remedy(finding, "on the target, whose server must have that locale:");
        finding_sql(finding, "ALTER DATABASE %s SET lc_monetary = %s", database, wanted);
    }
    return other != NULL;
}
