#include "capture/plan/table_resolver.h"

#include "capture/plan/awaited_tables.h"
#include "capture/plan/column_filter.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/follow_resolver.h"
#include "capture/plan/large_objects.h"
#include "capture/plan/leaf_check.h"
#include "capture/plan/map_columns.h"
#include "capture/plan/nearest_table.h"
#include "capture/plan/skipped_tables.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "plan/table_links.h"
#include "plan/type_oids.h"
#include "postgres/definition/money.h"
#include "proto/message.h"

typedef struct {
    const ResolverInput *input;
    ResolvedTables *resolved;
    GHashTable *old_constants; /* of the previous plan, which need not be read again */
    GHashTable *old_tables;    /* of the previous plan, by OID */
    GHashTable *filter_guards; /* of the previous plan, by OID */
    GHashTable *owners;        /* from a leaf's OID to its table */
    GHashTable *targets;       /* from a target's label to its table */
    unsigned suggestions;
} TableResolver;

/* concat() prints a value as the log does, which a cast to text may not. */
char *resolver_canonical(Database *database, const char *type, const char *spelling, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT convert_to(concat($1::%s), getdatabaseencoding())", type);
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) result = database_query(database, sql, PARAMETERS(spelling), &failure);

    if (result == NULL) {
        error_adopt(error, error_is(failure, ERROR_RETRY) ? ERROR_RETRY : ERROR_CONFIG, &failure);
        return NULL;
    }
    return result_bytes(result, 0, 0);
}

static const char *read_constant(void *context, const char *type, const char *spelling, GError **error)
{
    TableResolver *resolver = context;
    g_autofree char *key = constant_key(type, spelling);
    char *canonical = g_hash_table_lookup(resolver->resolved->constants, key);

    if (canonical != NULL) {
        return canonical;
    }
    canonical = g_strdup(g_hash_table_lookup(resolver->old_constants, key));
    canonical = canonical != NULL ? canonical : resolver_canonical(resolver->input->constants, type, spelling, error);
    if (canonical != NULL) {
        Pb__Constant *constant = MESSAGE_NEW(constant);
        constant->type = g_strdup(type);
        constant->spelling = g_strdup(spelling);
        constant->canonical = canonical;
        MESSAGE_APPEND(resolver->resolved->plan, constants, constant);
        g_hash_table_insert(resolver->resolved->constants, g_steal_pointer(&key), canonical);
    }
    return canonical;
}

static bool check_relation(TableResolver *resolver, const CatalogTable *table, GError **error)
{
    const char *label = table->table->label;

    if (table->spec->skip) {
        error_set(error, ERROR_CONFIG, "%s is a partition, which cannot be skipped apart from its table", label);
        return error_hint(error, "leave its rows out with a `where` on the partitioned table");
    }
    if (!table->is_logged_table) {
        error_set(error, ERROR_CONFIG, "%s is not an ordinary logged table, so it has no changes to read", label);
        return error_hint(error,
                          "for a view, list the tables that it reads; for an unlogged table: ALTER TABLE %s SET LOGGED",
                          label);
    }
    if (table->oid < FIRST_USER_OID) {
        error_set(error, ERROR_CONFIG, "%s is a system table, which PostgreSQL does not publish", label);
        return error_hint(error, "remove it from the configuration");
    }
    if (strcmp(table->table->schema, "trailhub") == 0) {
        error_set(error, ERROR_CONFIG, "%s is in trailhub's own schema, where it would overwrite a spoke's state",
                  label);
        return error_hint(error, "remove it from the configuration");
    }
    return leaf_check_kinds(table, resolver->owners, error);
}

static bool report_missing(TableResolver *resolver, const CatalogTable *table, GPtrArray *faults, GError **error)
{
    const Pb__TableSpec *entry = table->spec;
    Finding *finding = findings_add(faults, SEVERITY_MISTAKE, "table", entry->place, "the source has no %s %s",
                                    entry->name[0] == '\0' ? "schema for" : "table", table->table->label);

    if (resolver->suggestions++ < NEAREST_TABLE_MAX_SUGGESTIONS &&
        !nearest_table_suggest(resolver->input->catalog, entry, finding, error)) {
        return false;
    }
    if (finding->remedies->len == 0) {
        finding_remedy(
            finding, "check the dsn's database; names are spelled as in SQL, so one with capitals needs double quotes");
    }
    return true;
}

/* `setting` names the part of the table's entry that is at fault. */
static void add_fault(GPtrArray *faults, const char *setting, const char *place, const char *label, const GError *cause)
{
    g_autoptr(GError) fault = g_error_copy(cause);

    error_prefix(&fault, "%s of %s: ", setting, label);
    findings_add_error(faults, SEVERITY_MISTAKE, setting, place, fault);
}

static bool check_rule_text(const Pb__Spec *spec, const Pb__TableSpec *entry, GPtrArray *findings)
{
    g_autoptr(GError) failure = NULL;

    if (entry->where[0] == '\0' || rule_check(entry->where, entry->otherwise, spec->spokes, spec->n_spokes, &failure)) {
        return true;
    }
    error_prefix(&failure, "rule of %s.%s: ", entry->schema, entry->name[0] != '\0' ? entry->name : "*");
    findings_add_error(findings, SEVERITY_MISTAKE, "rule", entry->where_place, failure);
    return false;
}

void resolver_check_rules(const Pb__Spec *spec, GPtrArray *findings)
{
    for (size_t i = 0; i < spec->n_tables; i++) {
        check_rule_text(spec, spec->tables[i], findings);
    }
}

static bool check_rule(TableResolver *resolver, const CatalogTable *table, GPtrArray *faults, GError **error)
{
    const Pb__Spec *spec = resolver->input->spec;
    const ConstantReader reader = {read_constant, resolver};
    g_autoptr(GError) failure = NULL;
    g_autoptr(CompiledRule) rule = rule_compile(table->table, spec->spokes, spec->n_spokes, &reader, &failure);

    if (error_is(failure, ERROR_RETRY)) {
        return error_pass(error, &failure);
    }
    if (rule != NULL) {
        rule_mark_payload(rule, table->table);
    } else if (check_rule_text(spec, table->spec, faults)) {
        add_fault(faults, "rule", table->spec->where_place, table->table->label, failure);
    }
    return true;
}

/* Without spokes, the same entry applied to the copy. */
static void hint_at_copy(const TableResolver *resolver, GError **fault)
{
    if (resolver->input->spec->is_copy) {
        error_hint(
            fault,
            "this entry applies between the copy and the spokes; if it is meant for the copy, move it to feed.tables");
    }
}

static void check_mapping(const TableResolver *resolver, const CatalogTable *described, GPtrArray *faults)
{
    const Pb__TableSpec *entry = described->spec;
    Pb__Table *table = described->table;
    const Pb__Table *before = g_hash_table_lookup(resolver->old_tables, GUINT_TO_POINTER(table->oid));
    g_autoptr(Pb__FilterGuard) known =
        filter_guard_recall(resolver->filter_guards, resolver->input->spec, described, before);
    const char *place = NULL;
    char *target = table_target(table).label;
    const Pb__Table *other = g_hash_table_lookup(resolver->targets, target);
    g_autoptr(GError) failure = NULL;

    if (resolver->input->previous != NULL && resolver->input->previous->log_oid == 0) {
        column_filter_assume_renames(known, table);
    }
    if (!column_filter_decide(table, entry, known, &failure)) {
        hint_at_copy(resolver, &failure);
        add_fault(faults, "columns", entry->n_columns > 0 ? entry->columns_place : entry->place, table->label, failure);
    }
    g_clear_error(&failure);
    if (!map_columns_check(table, before, &place, &failure)) {
        hint_at_copy(resolver, &failure);
        add_fault(faults, "map", place, table->label, failure);
    }
    if (other != NULL) {
        finding_remedy(findings_add(faults, SEVERITY_MISTAKE, "target", entry->place,
                                    "%s and %s both go to %s, and a target table has one source", other->label,
                                    table->label, target),
                       "give one of them another `target:`");
    }
    g_hash_table_insert(resolver->targets, target, table);
}

/* Fails only if the source cannot be asked. */
static bool check_table(TableResolver *resolver, const CatalogTable *table, GPtrArray *faults, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (table->oid == 0) {
        return awaited_tables_has(resolver->input, table) || report_missing(resolver, table, faults, error);
    }
    if (table->key_error != NULL) {
        add_fault(faults, "key", table->spec->key_place, table->table->label, table->key_error);
    }
    /* A table with a faulty key has no key for now. That is no reason to ask for REPLICA IDENTITY FULL. */
    if (!check_relation(resolver, table, &failure)) {
        findings_add_error(faults, SEVERITY_MISTAKE, "table", table->spec->place, failure);
    } else if (table->key_error == NULL) {
        leaf_check_identities(table, faults);
    }
    if (!table->is_logged_table || table->spec->skip) {
        return true;
    }
    check_mapping(resolver, table, faults);
    return money_check_map(resolver->input->constants, table->table, faults, error) &&
           check_rule(resolver, table, faults, error);
}

static bool resolve_links(ResolvedTables *resolved, const ResolverInput *input, GError **error)
{
    bool has_links = false;

    resolved->whole.spokes = resolved->plan->spokes;
    resolved->whole.n_spokes = resolved->plan->n_spokes;
    for (guint i = 0; i < resolved->tables->len; i++) {
        const CatalogTable *table = resolved_table(resolved, i);

        MESSAGE_APPEND(&resolved->whole, tables, table->table);
        has_links = has_links || entry_has_links(table->spec);
    }
    if ((has_links || input->use != CATALOG_FOR_CAPTURE) &&
        (resolved->foreign_keys = foreign_keys_read(input->catalog, resolved->tables, error)) == NULL) {
        return false;
    }
    if (has_links) {
        follow_resolve(resolved);
    }
    return true;
}

ResolvedTables *tables_resolve(const ResolverInput *input, GError **error)
{
    GPtrArray *tables = catalog_read(input->catalog, input->spec, input->publication, input->use, error);

    if (tables == NULL) {
        return NULL;
    }
    g_autoptr(ResolvedTables) resolved = g_new(ResolvedTables, 1);
    *resolved = (ResolvedTables){tables,
                                 g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                                 MESSAGE_NEW(plan),
                                 plan_constants(NULL),
                                 PB__PLAN__INIT,
                                 .warnings = findings_new()};
    if (!skipped_tables_remove(resolved, input, error)) {
        return NULL;
    }
    for (size_t i = 0; i < input->spec->n_spokes; i++) {
        MESSAGE_APPEND(resolved->plan, spokes, (Pb__Spoke *)message_copy(input->spec->spokes[i]));
    }

    g_autoptr(GHashTable) old_constants = plan_constants(input->previous);
    g_autoptr(GHashTable) old_tables = tables_by_oid(input->previous);
    g_autoptr(GHashTable) filter_guards = filter_guard_by_oid(input->previous);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
    TableResolver resolver = {input, resolved, old_constants, old_tables, filter_guards, owners, targets, 0};
    for (guint i = 0; i < tables->len; i++) {
        g_ptr_array_add(resolved->faults, findings_new());
        skipped_tables_check_children(resolved, input->spec, filter_guards, tables->pdata[i],
                                      resolved_faults(resolved, i));
        if (!check_table(&resolver, tables->pdata[i], resolved_faults(resolved, i), error)) {
            return NULL;
        }
    }
    return awaited_tables_remove(resolved, input, error) && large_objects_check(resolved, input, error) &&
                   resolve_links(resolved, input, error)
               ? g_steal_pointer(&resolved)
               : NULL;
}

void resolved_tables_free(ResolvedTables *resolved)
{
    g_clear_pointer(&resolved->foreign_keys, g_array_unref);
    g_ptr_array_unref(resolved->warnings);
    g_free(resolved->whole.tables);
    g_hash_table_unref(resolved->constants);
    g_ptr_array_unref(resolved->faults);
    g_ptr_array_unref(resolved->tables);
    message_free(resolved->plan);
    g_free(resolved);
}
