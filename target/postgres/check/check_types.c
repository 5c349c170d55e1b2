#include "target/postgres/check/check_types.h"

#include "base/clock.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/check/extension_privilege.sql.h"
#include "target/postgres/check/managed_type.sql.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/table/relation.h"

enum {
    ANSWER_MS = 10000
};

typedef struct {
    const TargetCheck *check;
    const SourceSummary *summary;
    const GPtrArray *relations;
    GPtrArray *missing; /* the tables that a spoke would create */
    uint32_t foreign_locale;
} Foresight;

static void report(const Foresight *foresight, const GError *mismatch)
{
    findings_add_error(foresight->check->findings, SEVERITY_PROBLEM, "misfit", foresight->check->place, mismatch);
}

static bool check_extension(const Foresight *foresight, const Pb__Need *wanted, GError **error)
{
    const TargetCheck *check = foresight->check;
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

static bool check_type(const Foresight *foresight, const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    const TargetCheck *check = foresight->check;
    g_autoptr(GError) mismatch = NULL;

    if (user_type_check_fit(wanted, own, foresight->foreign_locale, &mismatch)) {
        return true;
    }
    const bool may_follow =
        check->has_target_state && !check->spoke->halts_on_ddl && wanted->kind != PB__NEED__KIND__BASE_TYPE;
    g_autoptr(PGresult) ours =
        may_follow ? database_query(check->database, MANAGED_TYPE_SQL, PARAMETERS(own->schema, own->name), error)
                   : NULL;
    if (may_follow && ours == NULL) {
        return false;
    }
    if (PQntuples(ours) > 0) {
        findings_add_error(check->findings, SEVERITY_WARNING, "stricter", check->place, mismatch);
    } else {
        report(foresight, mismatch);
    }
    return true;
}

/* As type_sync_check() does, compares the types that existing tables use. */
static bool check_used_types(const Foresight *foresight, GError **error)
{
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < foresight->relations->len; i++) {
        const PgRelation *relation = foresight->relations->pdata[i];
        for (size_t k = 0; k < relation->base.table->n_columns; k++) {
            if (relation->columns[k].declared_oid >= FIRST_USER_OID &&
                relation->base.table->columns[k]->type_oid >= FIRST_USER_OID) {
                array_add_number(oids, relation->columns[k].declared_oid);
            }
        }
    }
    g_autoptr(Pb__TableDefinition) used = definition_read_types(foresight->check->database, oids->str, error);
    g_autoptr(Pb__TableDefinition) types = message_copy(foresight->summary->types);
    bool sound = used != NULL;
    if (sound) {
        definition_match_extensions(types, used);
    }
    for (size_t i = 0; sound && i < types->n_needs; i++) {
        const Pb__Need *wanted = types->needs[i];
        const Pb__Need *own = definition_find_same_name(used, wanted);
        sound = own == NULL || !own->holds_values || !need_is_type(wanted) || check_type(foresight, wanted, own, error);
    }
    return sound;
}

/* Adds the label of a type, without the modifier and the brackets of its spelling. */
static void note_type(GHashTable *labels, const char *spelling)
{
    const char *quote = strrchr(spelling, '"');
    const char *tail = quote != NULL ? quote : spelling;

    g_hash_table_add(labels, g_strndup(spelling, (size_t)(tail - spelling) + strcspn(tail, "([")));
}

/* The labels of the types that the missing tables rest on, and the names of their extensions. */
static GHashTable *find_needed(const Foresight *foresight)
{
    const Pb__TableDefinition *types = foresight->summary->types;
    GHashTable *needed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < foresight->missing->len; i++) {
        const Pb__Table *table = foresight->missing->pdata[i];
        for (size_t k = 0; k < table->n_columns; k++) {
            note_type(needed, table->columns[k]->type);
        }
    }
    /* Each comes after all that it needs. */
    for (size_t i = types->n_needs; i-- > 0;) {
        const Pb__Need *need = types->needs[i];
        if (g_hash_table_contains(needed, need->label)) {
            note_type(needed, need->inner_type);
            g_hash_table_add(needed, g_strdup(need->extension));
            for (size_t k = 0; k < need->n_columns; k++) {
                note_type(needed, need->columns[k]->type);
            }
        }
    }
    return needed;
}

static bool check_need(const Foresight *foresight, const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    g_autoptr(GError) mismatch = NULL;

    if (wanted->kind == PB__NEED__KIND__EXTENSION) {
        return own != NULL || check_extension(foresight, wanted, error);
    }
    if (!need_is_type(wanted) || wanted->extension[0] != '\0') {
        return true;
    }
    if (own == NULL && !user_type_check_creatable(wanted, foresight->foreign_locale, &mismatch)) {
        report(foresight, mismatch);
    }
    return own == NULL || check_type(foresight, wanted, own, error);
}

/* As type_sync_create() does, sees to the types of the tables that are missing. */
static bool check_needed_types(const Foresight *foresight, GError **error)
{
    g_autoptr(GHashTable) needed = find_needed(foresight);
    g_autoptr(Pb__TableDefinition) types = message_copy(foresight->summary->types);
    g_autoptr(Pb__TableDefinition) same_names = definition_read_same_names(foresight->check->database, types, error);
    bool sound = same_names != NULL;

    if (sound) {
        definition_match_extensions(types, same_names);
    }
    for (size_t i = 0; sound && i < types->n_needs; i++) {
        const Pb__Need *wanted = types->needs[i];
        sound =
            !g_hash_table_contains(needed, wanted->kind == PB__NEED__KIND__EXTENSION ? wanted->name : wanted->label) ||
            check_need(foresight, wanted, definition_find_same_name(same_names, wanted), error);
    }
    return sound;
}

/* An object in the expression that the target does not have yet, or else the extension that would bring it. */
static const Pb__Need *find_awaited(const Pb__TableDefinition *definition, const Pb__TableDefinition *same_names,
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

/* Sets `*why` if the target lacks a function or an operator of the expression. Other failures may pass once the types
 * of its columns are there. */
static bool try_expression(const Foresight *foresight, const Pb__TableDefinition *definition,
                           const Pb__ColumnDefinition *column, char **why, GError **error)
{
    Database *database = foresight->check->database;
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

static bool check_expression(const Foresight *foresight, const Pb__Table *table, const Pb__TableDefinition *definition,
                             const Pb__TableDefinition *same_names, const Pb__ColumnDefinition *column, GError **error)
{
    const Pb__Need *awaited = find_awaited(definition, same_names, column->generation);
    g_autofree char *why =
        g_strdup(column->obstacle[0] != '\0' ? column->obstacle
                                             : locale_obstacle(column->locale_use & foresight->foreign_locale));
    g_autoptr(GError) mismatch = NULL;

    if (why == NULL && awaited != NULL) {
        return awaited->kind != PB__NEED__KIND__EXTENSION || check_extension(foresight, awaited, error);
    }
    if (why == NULL && !try_expression(foresight, definition, column, &why, error)) {
        return false;
    }
    if (why != NULL && !generated_check_sent(table, column, why, &mismatch)) {
        report(foresight, mismatch);
    }
    return true;
}

/* A column whose values the source sends can do without its expression. */
static bool check_unsent(const Foresight *foresight, const Pb__Table *table, GError **error)
{
    const Pb__TableDefinition *source = g_hash_table_lookup(foresight->summary->generating, table);

    if (source == NULL || table->n_unsent == 0) {
        return true;
    }
    foresight->check->database->deadline_ms = clock_ms() + ANSWER_MS;
    g_autoptr(Pb__TableDefinition) definition = message_copy(source);
    g_autoptr(Pb__TableDefinition) same_names =
        source->n_needs > 0 ? definition_read_same_names(foresight->check->database, source, error)
                            : MESSAGE_NEW(table_definition);
    bool sound = same_names != NULL;
    if (sound) {
        definition_match_extensions(definition, same_names);
    }
    for (size_t i = 0; sound && i < definition->n_columns; i++) {
        const Pb__ColumnDefinition *column = definition->columns[i];
        sound = generated_check_sent(table, column, "", NULL) ||
                check_expression(foresight, table, definition, same_names, column, error);
    }
    return sound;
}

/* A type that is not built in may have yet to be created; then the source's check of the map has to do. */
static bool check_map(const Foresight *foresight, const Pb__Table *table, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool has_plain_types = true;

    for (size_t i = 0; i < table->n_columns; i++) {
        has_plain_types = has_plain_types && table->columns[i]->base_type_oid < FIRST_USER_OID;
    }
    g_autoptr(CompiledMap) mapping =
        table->n_map > 0 && has_plain_types ? map_compile(foresight->check->database, table, NULL, &failure) : NULL;
    if (error_is(failure, ERROR_RETRY)) {
        return error_pass(error, &failure);
    }
    if (failure != NULL) {
        findings_add_error(foresight->check->findings, SEVERITY_PROBLEM, "misfit", foresight->check->place, failure);
    }
    return true;
}

static bool check_all(Foresight *foresight, GError **error)
{
    Database *database = foresight->check->database;
    const Pb__TableDefinition *types = foresight->summary->types;
    Pb__Locale *locale = locale_read(database, error);

    if (locale == NULL) {
        return false;
    }
    foresight->foreign_locale = locale_differences(types->locale, locale);
    message_free(locale);
    bool sound = types->n_needs == 0 || (check_used_types(foresight, error) &&
                                         (foresight->missing->len == 0 || check_needed_types(foresight, error)));
    for (guint i = 0; sound && i < foresight->missing->len; i++) {
        sound = check_unsent(foresight, foresight->missing->pdata[i], error) &&
                check_map(foresight, foresight->missing->pdata[i], error);
    }
    return sound;
}

bool check_types(const TargetCheck *check, const SourceSummary *summary, const GPtrArray *relations, GError **error)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;
    Foresight foresight = {check, summary, relations, missing, 0};

    for (guint i = 0, found = 0; i < summary->tables->len; i++) {
        if (found < relations->len &&
            ((const PgRelation *)relations->pdata[found])->base.table == summary->tables->pdata[i]) {
            found++;
        } else {
            g_ptr_array_add(missing, summary->tables->pdata[i]);
        }
    }
    check->database->deadline_ms = clock_ms() + ANSWER_MS;
    return database_execute(check->database, CHECK_RESET_SQL, NULL, error) &&
           (check_all(&foresight, &failure) ||
            check_skip_unreadable(check, "a type or an expression", &failure, error));
}
