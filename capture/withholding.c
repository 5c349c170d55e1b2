#include "capture/withholding.h"

#include "postgres/column_names.h"
#include "proto/message.h"
#include "proto/projection.h"

static bool is_withheld(const Pb__TableSpec *entry, const char *name)
{
    return column_names_list(entry->columns, entry->n_columns, name) != entry->lists_sent;
}

static void withhold(Pb__Table *table, const char *name, uint32_t attnum, const char *listed_as)
{
    Pb__Withheld *withheld = MESSAGE_NEW(withheld);

    withheld->name = g_strdup(name);
    withheld->attnum = attnum;
    withheld->listed_as = g_strdup(listed_as);
    MESSAGE_APPEND(table, withheld, withheld);
}

static const char *listed_name(const Pb__Table *table, const Pb__Column *column, const Pb__TableSpec *entry,
                               const Pb__Table *before)
{
    for (size_t i = 0; before != NULL && before->oid == table->oid && i < before->n_withheld; i++) {
        const Pb__Withheld *earlier = before->withheld[i];
        const bool is_same =
            earlier->attnum != 0 ? earlier->attnum == column->attnum : strcmp(earlier->name, column->name) == 0;

        if (is_same && is_withheld(entry, earlier->listed_as) && !is_withheld(entry, column->name)) {
            return earlier->listed_as;
        }
    }
    return column->name;
}

/* Then it may have been renamed or dropped since, which holds nothing up. */
static bool was_withheld(const Pb__Table *table, const Pb__Table *before, const char *listed)
{
    bool was = false;

    for (size_t i = 0;
         before != NULL && before->oid == table->oid && before->problem[0] == '\0' && i < before->n_withheld; i++) {
        was = was || strcmp(before->withheld[i]->listed_as, listed) == 0;
    }
    return was;
}

bool withholding_decide(Pb__Table *table, const Pb__TableSpec *entry, const Pb__Table *before, GError **error)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        const char *listed_as = listed_name(table, table->columns[i], entry, before);
        if (is_withheld(entry, listed_as)) {
            withhold(table, table->columns[i]->name, table->columns[i]->attnum, listed_as);
        }
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        if (is_withheld(entry, table->unsent[i])) {
            withhold(table, table->unsent[i], 0, table->unsent[i]);
        }
    }
    for (size_t i = 0; i < entry->n_columns; i++) {
        if (was_withheld(table, before, entry->columns[i]) && !column_names_check(table, entry->columns[i], NULL)) {
            withhold(table, "", 0, entry->columns[i]);
        } else if (!column_names_check(table, entry->columns[i], error)) {
            return entry->name[0] == '\0' &&
                   error_hint(error, "under a wildcard every table must have it; give this one an entry of its own");
        }
    }
    for (size_t i = 0; i < table->n_withheld; i++) {
        const Pb__Withheld *withheld = table->withheld[i];
        if (withheld->attnum != 0 && !is_withheld(entry, withheld->name) && entry->lists_sent) {
            error_set(error, ERROR_CONFIG, "%s was withheld as %s, and has a listed name now", withheld->name,
                      withheld->listed_as);
            return error_hint(
                error,
                "take %s out of columns, and run: trailhub reload; to send it, then put it back and reload again",
                withheld->name);
        }
        if (withheld->attnum != 0 && !is_withheld(entry, withheld->name) &&
            column_names_check(table, withheld->listed_as, NULL)) {
            error_set(error, ERROR_CONFIG, "%s was withheld as %s, and another column has that name now",
                      withheld->name, withheld->listed_as);
            return error_hint(error, "add %s to exclude, and run: trailhub reload", withheld->name);
        }
    }
    for (size_t i = 0; i < table->n_key; i++) {
        const char *name = table->columns[table->key[i]]->name;
        if (table_withholds(table, name)) {
            error_set(error, ERROR_CONFIG, "%s is withheld, but the spokes need it to find a row", name);
            return error_hint(error, "send it, or declare another `key:`");
        }
    }
    return true;
}
