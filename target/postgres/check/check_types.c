#include "target/postgres/check/check_context.h"

#include "base/clock.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/check/extension_privilege.sql.h"
#include "target/postgres/check/managed_type.sql.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/table/relation.h"
#include "target/postgres/types/type_plan.h"

typedef struct {
    const TargetCheck *check;
    const SourceSummary *summary;
    const GPtrArray *relations;
    GPtrArray *missing; /* the tables that a spoke would create */
    TypePlanner planner;
} TypeCheck;

static bool check_extension(const TargetCheck *check, const Pb__Need *wanted, GError **error)
{
    g_autoptr(PGresult) may = database_query(check->database, EXTENSION_PRIVILEGE_SQL, PARAMETERS(wanted->name), error);

    if (may == NULL || (PQntuples(may) > 0 && result_bool(may, 0, 0))) {
        return may != NULL;
    }
    g_autofree char *sql = definition_need_sql(wanted);
    Finding *finding = findings_add(
        check->findings, SEVERITY_PROBLEM, "misfit", check->place, "a column needs the extension %s, which %s",
        wanted->label, PQntuples(may) > 0 ? "the target's user may not create" : "the target's server does not have");
    finding_remedy(finding, "%s the target, as a superuser:",
                   PQntuples(may) > 0 ? "on" : "install the package that has it; then on");
    finding_sql(finding, "CREATE SCHEMA IF NOT EXISTS %s", wanted->qualifier);
    finding_sql(finding, "%s", sql);
    return true;
}

/* A mismatch is only a warning if the spoke will change that type by itself. */
static bool report_type(const TargetCheck *check, const Pb__Need *wanted, const GError *mismatch, GError **error)
{
    const bool may_change =
        check->has_target_state && !check->report->spoke->halts_on_ddl && wanted->kind != PB__NEED__KIND__BASE_TYPE;
    g_autoptr(PGresult) ours =
        may_change ? database_query(check->database, MANAGED_TYPE_SQL, PARAMETERS(wanted->schema, wanted->name), error)
                   : NULL;

    if (may_change && ours == NULL) {
        return false;
    }
    if (PQntuples(ours) > 0) {
        findings_add_error(check->findings, SEVERITY_WARNING, "stricter", check->place, mismatch);
    } else {
        finding_mismatch(check->report, mismatch);
    }
    return true;
}

/* Reports the steps that would fail. Frees `found`, the target's objects, which is NULL if reading them has failed.
 * `needed` limits the source's objects, unless it is NULL. */
static bool report_steps(TypeCheck *types, TypeScope scope, Pb__TableDefinition *found, GHashTable *needed,
                         GError **error)
{
    g_autoptr(Pb__TableDefinition) own = found;
    g_autoptr(Pb__TableDefinition) source = message_copy(types->summary->types);
    bool ok = own != NULL;

    if (ok) {
        definition_match_extensions(source, own);
    }
    types->planner.scope = scope;
    for (size_t i = 0; ok && i < source->n_needs; i++) {
        const Pb__Need *wanted = source->needs[i];
        const bool is_extension = wanted->kind == PB__NEED__KIND__EXTENSION;
        g_autoptr(GError) obstacle = NULL;

        if (needed != NULL && !g_hash_table_contains(needed, is_extension ? wanted->name : wanted->label)) {
            continue;
        }
        const TypeStep step =
            type_plan_step(&types->planner, wanted, definition_find_same_name(own, wanted), &obstacle);
        if (step.action == TYPE_STEP_CREATE && is_extension) {
            ok = check_extension(types->check, wanted, error);
        } else if (step.action == TYPE_STEP_MISMATCH) {
            ok = report_type(types->check, wanted, obstacle, error);
        } else if (step.action == TYPE_STEP_CANNOT_CREATE) {
            finding_mismatch(types->check->report, obstacle);
        }
    }
    return ok;
}

static bool check_used_types(TypeCheck *types, GError **error)
{
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < types->relations->len; i++) {
        const PgRelation *relation = types->relations->pdata[i];
        for (size_t k = 0; k < relation->base.table->n_columns; k++) {
            if (relation->columns[k].declared_oid >= FIRST_USER_OID &&
                relation->base.table->columns[k]->type_oid >= FIRST_USER_OID) {
                array_add_number(oids, relation->columns[k].declared_oid);
            }
        }
    }
    return report_steps(types, TYPES_COMPARE_USED, definition_read_types(types->check->database, oids->str, error),
                        NULL, error);
}

/* Adds a type's label, which is its spelling without a modifier or brackets. */
static void add_type_label(GHashTable *labels, const char *spelling)
{
    const char *quote = strrchr(spelling, '"');
    const char *tail = quote != NULL ? quote : spelling;

    g_hash_table_add(labels, g_strndup(spelling, (size_t)(tail - spelling) + strcspn(tail, "([")));
}

static bool check_needed_types(TypeCheck *types, GError **error)
{
    const Pb__TableDefinition *source = types->summary->types;
    g_autoptr(GHashTable) needed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < types->missing->len; i++) {
        const Pb__Table *table = types->missing->pdata[i];
        for (size_t k = 0; k < table->n_columns; k++) {
            add_type_label(needed, table->columns[k]->type);
        }
    }
    /* Backwards, because each object is listed after those that it needs. */
    for (size_t i = source->n_needs; i-- > 0;) {
        const Pb__Need *need = source->needs[i];
        if (g_hash_table_contains(needed, need->label)) {
            add_type_label(needed, need->inner_type);
            g_hash_table_add(needed, g_strdup(need->extension));
            for (size_t k = 0; k < need->n_columns; k++) {
                add_type_label(needed, need->columns[k]->type);
            }
        }
    }
    return report_steps(types, TYPES_CREATE_MISSING, definition_read_same_names(types->check->database, source, error),
                        needed, error);
}

/* Returns an object in the expression that the target lacks, or the extension that provides it. NULL if there is
 * none. */
static const Pb__Need *find_missing_object(const Pb__TableDefinition *definition, const Pb__TableDefinition *same_names,
                                           const char *expression)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *need = definition->needs[i];
        Pb__Need extension = PB__NEED__INIT;
        extension.kind = PB__NEED__KIND__EXTENSION;
        extension.name = need->extension;
        const Pb__Need *provider =
            need->extension[0] != '\0' ? definition_find_same_name(definition, &extension) : need;
        if (need->kind != PB__NEED__KIND__EXTENSION && strstr(expression, need->label) != NULL && provider != NULL &&
            definition_find_same_name(same_names, provider) == NULL) {
            return provider;
        }
    }
    return NULL;
}

/* Sets `*why` if the target lacks a function or an operator of the expression. Other failures are ignored, because they
 * may go away once the columns' types exist. */
static bool try_expression(const TypeCheck *types, const Pb__TableDefinition *definition,
                           const Pb__ColumnDefinition *column, char **why, GError **error)
{
    Database *database = types->check->database;
    g_autoptr(GError) failure = NULL;
    Pb__ColumnDefinition inputs = *column;

    inputs.generation = "NULL";
    g_autofree char *bare = generated_read_expression(database, definition, &inputs, NULL);
    g_autofree char *whole = bare != NULL ? generated_read_expression(database, definition, column, &failure) : NULL;
    if (failure != NULL &&
        (database_failed_with(database, UNDEFINED_FUNCTION) || database_failed_with(database, UNDEFINED_SCHEMA) ||
         database_failed_with(database, UNDEFINED_OBJECT))) {
        *why = g_strndup(failure->message, strcspn(failure->message, "\n"));
    }
    return whole != NULL || database_execute(database, CHECK_RESET_SQL, NULL, error);
}

static bool check_expression(const TypeCheck *types, const Pb__Table *table, const Pb__TableDefinition *definition,
                             const Pb__TableDefinition *same_names, const Pb__ColumnDefinition *column, GError **error)
{
    const Pb__Need *missing = find_missing_object(definition, same_names, column->generation);
    g_autofree char *why =
        g_strdup(column->obstacle[0] != '\0' ? column->obstacle
                                             : locale_obstacle(column->locale_use & types->planner.foreign_locale));
    g_autoptr(GError) mismatch = NULL;

    if (why == NULL && missing != NULL) {
        return missing->kind != PB__NEED__KIND__EXTENSION || check_extension(types->check, missing, error);
    }
    if (why == NULL && !try_expression(types, definition, column, &why, error)) {
        return false;
    }
    if (why != NULL && !generated_check_sent(table, column, why, &mismatch)) {
        finding_mismatch(types->check->report, mismatch);
    }
    return true;
}

/* Only a generated column whose values the source does not send needs its expression on the target. */
static bool check_unsent(const TypeCheck *types, const Pb__Table *table, GError **error)
{
    const Pb__TableDefinition *source = g_hash_table_lookup(types->summary->generated_definitions, table);

    if (source == NULL || table->n_unsent == 0) {
        return true;
    }
    types->check->database->deadline_ms = clock_ms() + CHECK_ANSWER_MS;
    g_autoptr(Pb__TableDefinition) definition = message_copy(source);
    g_autoptr(Pb__TableDefinition) same_names = source->n_needs > 0
                                                    ? definition_read_same_names(types->check->database, source, error)
                                                    : MESSAGE_NEW(table_definition);
    bool ok = same_names != NULL;
    if (ok) {
        definition_match_extensions(definition, same_names);
    }
    for (size_t i = 0; ok && i < definition->n_columns; i++) {
        const Pb__ColumnDefinition *column = definition->columns[i];
        ok = generated_check_sent(table, column, "", NULL) ||
             check_expression(types, table, definition, same_names, column, error);
    }
    return ok;
}

/* A map is compiled only if all types are built in, because the others may not exist yet. */
static bool check_map(const TypeCheck *types, const Pb__Table *table, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool has_plain_types = true;

    for (size_t i = 0; i < table->n_columns; i++) {
        has_plain_types = has_plain_types && table->columns[i]->base_type_oid < FIRST_USER_OID;
    }
    g_autoptr(CompiledMap) mapping =
        table->n_map > 0 && has_plain_types ? map_compile(types->check->database, table, NULL, &failure) : NULL;
    if (error_is(failure, ERROR_RETRY)) {
        return error_pass(error, &failure);
    }
    if (failure != NULL) {
        finding_mismatch(types->check->report, failure);
    }
    return true;
}

static bool check_all(TypeCheck *types, GError **error)
{
    const Pb__TableDefinition *source = types->summary->types;
    bool ok = type_plan_read_locale(&types->planner, types->check->database, source->locale, error) &&
              (source->n_needs == 0 ||
               (check_used_types(types, error) && (types->missing->len == 0 || check_needed_types(types, error))));

    for (guint i = 0; ok && i < types->missing->len; i++) {
        ok = check_unsent(types, types->missing->pdata[i], error) && check_map(types, types->missing->pdata[i], error);
    }
    return ok;
}

bool check_types(const TargetCheck *check, const SourceSummary *summary, const GPtrArray *relations, GError **error)
{
    g_autoptr(GPtrArray) missing = relation_find_missing(summary->tables, relations);
    g_autoptr(GError) failure = NULL;
    TypeCheck types = {check, summary, relations, missing, {.halts = check->report->spoke->halts_on_ddl}};

    check->database->deadline_ms = clock_ms() + CHECK_ANSWER_MS;
    return database_execute(check->database, CHECK_RESET_SQL, NULL, error) &&
           (check_all(&types, &failure) || check_skip_unreadable(check, "a type or an expression", &failure, error));
}
