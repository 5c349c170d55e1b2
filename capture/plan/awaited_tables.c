#include "capture/plan/awaited_tables.h"

#include "base/suggest.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/nearest_table.h"
#include "plan/capture_config.h"
#include "plan/feed_config.h"

static bool is_new(const ResolverInput *input, const CatalogTable *table)
{
    for (size_t i = 0; input->previous != NULL && i < input->previous->n_tables; i++) {
        if (strcmp(input->previous->tables[i]->label, table->table->label) == 0) {
            return false;
        }
    }
    return true;
}

bool awaited_tables_has(const ResolverInput *input, const CatalogTable *table)
{
    return input->spec->is_copy && table->oid == 0 && (table->spec->skip || is_new(input, table));
}

static bool lacks_parent(const ResolvedTables *resolved, const Pb__Spec *spec, const Pb__TableName *parent)
{
    const Pb__TableSpec *entry = parent != NULL ? spec_entry(spec, parent->schema, parent->name) : NULL;
    bool lacks = entry != NULL && !entry->skip;

    for (guint i = 0; lacks && i < resolved->tables->len; i++) {
        const Pb__Table *table = resolved_table(resolved, i)->table;

        lacks = strcmp(table->schema, parent->schema) != 0 || strcmp(table->name, parent->name) != 0;
    }
    return lacks;
}

static void remove_table(ResolvedTables *resolved, guint index)
{
    g_ptr_array_remove_index(resolved->tables, index);
    g_ptr_array_remove_index(resolved->faults, index);
}

/* The wildcard that would send the entry's table whole, if the entry did not match it. Or NULL. */
static const Pb__TableSpec *guarded_wildcard(const Pb__Spec *spec, const Pb__TableSpec *entry)
{
    const Pb__TableSpec *wildcard = entry->name[0] != '\0' ? spec_entry(spec, entry->schema, "") : NULL;

    return wildcard != NULL && !wildcard->skip && filter_guard_entry_guards(entry) ? wildcard : NULL;
}

/* A name that matches nothing may be misspelt. So a table with nearly that name must not go out through the wildcard.
 */
static void refuse_near_names(const ResolvedTables *resolved, const Pb__Spec *spec, const Pb__TableSpec *missing)
{
    const Pb__TableSpec *wildcard =
        missing->skip && spec->allows_missing_skips ? NULL : guarded_wildcard(spec, missing);

    for (guint i = 0; wildcard != NULL && i < resolved->tables->len; i++) {
        const CatalogTable *other = resolved_table(resolved, i);
        const char *name = other->table->name;

        if (other->spec == wildcard && other->oid != 0 && suggest_nearest(missing->name, &name, 1) != NULL) {
            Finding *finding = findings_add(resolved_faults(resolved, i), SEVERITY_MISTAKE, "awaited", missing->place,
                                            "the copy has no table %s.%s, but it has %s, which %s.* would send",
                                            missing->schema, missing->name, other->table->label, missing->schema);
            finding_remedy(finding, "correct the name; if these are two tables, give %s an entry of its own",
                           other->table->label);
        }
    }
}

/* `count` is of the warnings so far. */
static bool warn_of_missing(ResolvedTables *resolved, const ResolverInput *input, const CatalogTable *table,
                            unsigned *count, GError **error)
{
    const Pb__TableSpec *entry = table->spec;
    const bool guards_wildcard = guarded_wildcard(input->spec, entry) != NULL;

    /* A wildcard that matches nothing has a warning of its own. */
    if (entry->name[0] == '\0' || (entry->skip && !guards_wildcard)) {
        return true;
    }
    Finding *finding = findings_add(resolved->warnings, SEVERITY_WARNING, "awaited", entry->place,
                                    entry->skip ? "the copy has no table %s to skip" : "the copy has no table %s yet",
                                    table->table->label);
    if ((*count)++ < NEAREST_TABLE_MAX_SUGGESTIONS && !nearest_table_suggest(input->catalog, entry, finding, error)) {
        return false;
    }
    if (guards_wildcard) {
        finding_remedy(finding,
                       "compare the name with Oracle's: if it is misspelt, the spokes get the table through %s.*",
                       entry->schema);
    }
    if (!entry->skip) {
        finding_remedy(finding, AWAITED_TABLE_HINT);
        finding_remedy(finding, "its rule, key and columns are checked when it appears");
    }
    return true;
}

static bool remove_missing(ResolvedTables *resolved, const ResolverInput *input, GError **error)
{
    unsigned warnings = 0;

    for (guint i = 0; i < resolved->tables->len;) {
        const CatalogTable *table = resolved_table(resolved, i);

        if (!awaited_tables_has(input, table)) {
            i++;
            continue;
        }
        refuse_near_names(resolved, input->spec, table->spec);
        if (input->use != CATALOG_FOR_CAPTURE && !warn_of_missing(resolved, input, table, &warnings, error)) {
            return false;
        }
        remove_table(resolved, i);
    }
    return true;
}

/* Returns whether there were any. */
static bool remove_followers(ResolvedTables *resolved, const ResolverInput *input)
{
    const guint count = resolved->tables->len;

    for (guint i = count; i-- > 0;) {
        const CatalogTable *table = resolved_table(resolved, i);
        const Pb__TableName *parent = table->spec->follow;

        if (resolved_faults(resolved, i)->len == 0 && lacks_parent(resolved, input->spec, parent) &&
            is_new(input, table)) {
            finding_remedy(findings_add(resolved->warnings, SEVERITY_WARNING, "awaited", table->spec->follow_place,
                                        "%s follows %s.%s, which is not replicated yet", table->table->label,
                                        parent->schema, parent->name),
                           "its rows go to no spoke until the copy has the tables that it follows");
            remove_table(resolved, i);
        }
    }
    return resolved->tables->len < count;
}

bool awaited_tables_remove(ResolvedTables *resolved, const ResolverInput *input, GError **error)
{
    if (!input->spec->is_copy) {
        return true;
    }
    const bool ok = remove_missing(resolved, input, error);
    while (ok && remove_followers(resolved, input)) {
    }
    return ok;
}
