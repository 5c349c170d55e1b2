#include "capture/plan/money_maps.h"

#include "plan/type_oids.h"
#include "postgres/catalog/column_names.h"
#include "postgres/definition/locale.h"

enum {
    PINNED_DIGITS = 2
};

/* One that only renames a column passes its count on as it is. */
static const Pb__MappedColumn *find_computation(const Pb__Table *table)
{
    for (size_t i = 0; i < table->n_map; i++) {
        const Pb__MappedColumn *formula = table->map[i];

        for (size_t k = 0; k < table->n_columns; k++) {
            const Pb__Column *column = table->columns[k];

            if (type_is_money(column->base_type_oid) && strcmp(formula->expression, column->name) != 0 &&
                column_names_list(formula->names, formula->n_names, column->name)) {
                return formula;
            }
        }
    }
    return NULL;
}

bool money_maps_check(Database *database, const Pb__Table *table, GPtrArray *faults, GError **error)
{
    const Pb__MappedColumn *formula = find_computation(table);

    if (formula == NULL) {
        return true;
    }
    uint32_t digits = 0;
    if (!locale_read_money_digits(database, &digits, error)) {
        return false;
    }
    if (digits != PINNED_DIGITS) {
        finding_remedy(findings_add(faults, SEVERITY_MISTAKE, "map", formula->place,
                                    "map of %s: %s would read money as having %d digits after the point, and the "
                                    "source's lc_monetary has %u",
                                    table->label, formula->column, PINNED_DIGITS, digits),
                       "send the column as it is, and convert it in a view on the target");
    }
    return true;
}
