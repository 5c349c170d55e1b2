/* All that is special about the type money.
 *
 * PostgreSQL stores money as a count of the smallest unit, and lc_monetary says how many digits come after the point.
 * The count is sent unchanged. So 1200 yen would become 12.00 on a target with cents, unless that is refused:
 *   - money is a need of a table's definition, like a type that is not built in, and every load compares the digits;
 *   - a table that gains a column of money is copied again, and so is one whose digits change (column_dependencies.h);
 *   - a `map` always computes with two digits, so it is refused if the source has another number. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Also true for money[]. */
bool type_is_money(uint32_t oid);

/* Sets the digits of `need`, if it is the type money. */
MUST_CHECK bool money_read_need(Database *database, Pb__Need *need, GError **error);
/* For a base type of the source and the target's of the same name. Fails with ERROR_PROBLEM if their digits differ. */
MUST_CHECK bool money_check_need(const Pb__Need *wanted, const Pb__Need *own, GError **error);
/* The same, if both definitions need money. */
MUST_CHECK bool money_check_definition(const Pb__TableDefinition *wanted, const Pb__TableDefinition *own,
                                       GError **error);

/* The table's OID, the attnum and the name of each column that holds money at any depth, in the tables of the array
 * parameter `oids`. If there is any, sets `*digits`. Takes no locks. */
PGresult *money_find_columns(Database *database, const char *oids, uint32_t *digits, GError **error);

/* Adds a fault if the table's map computes with money that does not have two digits. The `names` of its mapped columns
 * must be set. Fails only if the source cannot be asked. */
MUST_CHECK bool money_check_map(Database *source, const Pb__Table *table, GPtrArray *faults, GError **error);

/* For `check`. Both are NULL if the source's tables hold no money. */
typedef struct {
    char *column; /* one such column, for messages */
    char *locale; /* the source's lc_monetary */
} MoneyUse;

/* `tables` is an array of Pb__Table. */
MUST_CHECK bool money_read_use(Database *source, const GPtrArray *tables, MoneyUse *use, GError **error);
void money_use_clear(MoneyUse *use);
/* Adds a warning if the target has another lc_monetary, even one with the same digits. */
MUST_CHECK bool money_check_locale(Database *target, const MoneyUse *use, const char *source, const char *place,
                                   GPtrArray *findings, GError **error);
