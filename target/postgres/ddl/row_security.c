#include "target/postgres/ddl/row_security.h"

#include "base/log.h"
#include "postgres/client/quote.h"
#include "postgres/definition/row_security.h"
#include "proto/message.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/state/stored_tables.h"

typedef struct {
    const Pb__Table *table;
    const Pb__RowSecurity *previous; /* the source's, as the target last took it */
    Pb__RowSecurity *wanted;         /* the source's now */
    const Pb__RowSecurity *own;      /* the target's */
    bool halts;
    DdlScript *script;
    bool remakes_all; /* the target alters a column that the source has not had to */
} PolicyDiff;

static const Pb__RowSecurity NONE = PB__ROW_SECURITY__INIT;

static bool is_unused(const Pb__RowSecurity *security)
{
    return !security->is_enabled && !security->is_forced && security->n_policies == 0;
}

static Pb__RowPolicy *find_policy(const Pb__RowSecurity *security, const char *name)
{
    for (size_t i = 0; i < security->n_policies; i++) {
        if (strcmp(security->policies[i]->name, name) == 0) {
            return security->policies[i];
        }
    }
    return NULL;
}

static bool is_alike(const PolicyDiff *comparison, const Pb__RowPolicy *one, const Pb__RowPolicy *other)
{
    g_autofree char *left = row_policy_sql(comparison->table, one);
    g_autofree char *right = row_policy_sql(comparison->table, other);

    return strcmp(left, right) == 0;
}

/* The source makes a policy anew to alter its column. One that was reduced is tried again at each change. */
static bool is_unchanged(const PolicyDiff *comparison, const Pb__RowPolicy *previous, const Pb__RowPolicy *wanted)
{
    return previous != NULL && wanted != NULL && is_alike(comparison, previous, wanted) &&
           (comparison->halts || (previous->oid == wanted->oid && !previous->is_reduced && !comparison->remakes_all));
}

/* By hand, any other policy of that name is taken for the source's new one. */
static bool is_obsolete(const PolicyDiff *comparison, const Pb__RowPolicy *own)
{
    const Pb__RowPolicy *previous = find_policy(comparison->previous, own->name);
    const Pb__RowPolicy *wanted = find_policy(comparison->wanted, own->name);

    return previous != NULL && !is_unchanged(comparison, previous, wanted) &&
           (comparison->halts ? wanted == NULL || is_alike(comparison, previous, own) : previous->is_own);
}

static void drop_policies(const PolicyDiff *comparison)
{
    for (size_t i = 0; i < comparison->own->n_policies; i++) {
        if (is_obsolete(comparison, comparison->own->policies[i])) {
            g_autofree char *name = quoted_identifier(comparison->own->policies[i]->name);

            ddl_script_add(comparison->script, STEP_REQUIRED, "DROP POLICY %s ON %s", name, comparison->table->label);
        }
    }
}

static void mark_policies(const PolicyDiff *comparison)
{
    for (size_t i = 0; i < comparison->wanted->n_policies; i++) {
        Pb__RowPolicy *wanted = comparison->wanted->policies[i];
        const Pb__RowPolicy *previous = find_policy(comparison->previous, wanted->name);
        const Pb__RowPolicy *own = find_policy(comparison->own, wanted->name);

        wanted->is_due = !is_unchanged(comparison, previous, wanted) && (own == NULL || is_obsolete(comparison, own)) &&
                         (wanted->is_restrictive || !comparison->wanted->is_sites);
        wanted->is_own = wanted->is_due || (previous != NULL && previous->is_own);
        if (wanted->is_due) {
            g_autofree char *sql = row_policy_sql(comparison->table, wanted);

            ddl_script_add(comparison->script, STEP_SHOWN, "%s", sql);
        }
    }
}

static void switch_security(const PolicyDiff *comparison, bool may_force)
{
    const Pb__RowSecurity *previous = comparison->previous;
    const Pb__RowSecurity *own = comparison->own;
    Pb__RowSecurity *wanted = comparison->wanted;
    const char *label = comparison->table->label;

    wanted->is_sites = !comparison->halts && own->is_enabled && (previous->is_sites || !previous->is_enabled);
    wanted->is_forced = wanted->is_forced && may_force;
    if (wanted->is_sites) {
        return;
    }
    if (wanted->is_enabled != previous->is_enabled && wanted->is_enabled != own->is_enabled) {
        ddl_script_add(comparison->script, STEP_REQUIRED, "ALTER TABLE %s %s ROW LEVEL SECURITY", label,
                       wanted->is_enabled ? "ENABLE" : "DISABLE");
    }
    if (wanted->is_forced != previous->is_forced && wanted->is_forced != own->is_forced) {
        ddl_script_add(comparison->script, STEP_REQUIRED, "ALTER TABLE %s %s ROW LEVEL SECURITY", label,
                       wanted->is_forced ? "FORCE" : "NO FORCE");
    }
}

/* FORCE binds only the owner, which is the spoke's user: that must go on seeing all rows. */
static bool compare(Target *target, PolicyDiff *comparison, GError **error)
{
    g_autoptr(PGresult) exempt = pg_query(
        target, "SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolbypassrls)", NULL, error);
    Pb__RowSecurity *own = exempt != NULL ? row_security_read(pg_database(target), comparison->table, error) : NULL;

    if (own == NULL) {
        return false;
    }
    comparison->own = own;
    switch_security(comparison, PQntuples(exempt) > 0);
    drop_policies(comparison);
    mark_policies(comparison);
    message_free(own);
    return true;
}

static bool converts_column(const SchemaDiff *diff)
{
    for (size_t i = 0; diff->previous != NULL && i < diff->wanted->n_columns; i++) {
        if (schema_diff_leaves_user_type(diff, diff->wanted->columns[i]->name) ||
            schema_diff_regenerates(diff, diff->wanted->columns[i]->name)) {
            return true;
        }
    }
    return false;
}

bool row_policies_plan(Target *target, const SchemaDiff *diff, GError **error)
{
    const Pb__Table *table = diff->table;
    Pb__TableDefinition *wanted = diff->wanted;
    const Pb__RowSecurity *earlier = diff->previous != NULL ? diff->previous->row_security : NULL;
    PolicyDiff comparison = {.table = table,
                             .previous = earlier != NULL ? earlier : &NONE,
                             .wanted = wanted->row_security,
                             .halts = target->options->halts_on_ddl,
                             .script = diff->script};
    bool is_created = false;

    if (wanted->row_security == NULL) {
        wanted->row_security = earlier != NULL ? message_copy(earlier) : NULL;
        return true;
    }
    if (is_unused(comparison.previous) && is_unused(comparison.wanted)) {
        return true;
    }
    comparison.remakes_all = converts_column(diff);
    return created_object_exists(target, "table", table->schema, table->name, &is_created, error) &&
           (!(is_created || (comparison.halts && earlier != NULL)) || compare(target, &comparison, error));
}

void row_policies_show(const Pb__Table *table, const Pb__TableDefinition *definition, DdlScript *script)
{
    Pb__RowSecurity *wanted = message_copy(definition->row_security != NULL ? definition->row_security : &NONE);
    const PolicyDiff comparison = {table, &NONE, wanted, &NONE, true, script, false};

    switch_security(&comparison, false);
    mark_policies(&comparison);
    message_free(wanted);
}

/* Whoever has a missing role on the source may have an account here, so a restrictive policy is then for everyone. */
static bool fit_roles(Target *target, Pb__RowPolicy *policy, GError **error)
{
    const size_t count = policy->n_roles;
    g_autoptr(GString) roles = array_new();

    for (size_t i = 0; i < count; i++) {
        array_add(roles, policy->roles[i]);
    }
    g_autoptr(PGresult) known =
        pg_query(target, "SELECT rolname FROM pg_roles WHERE rolname = ANY ($1::name[]) ORDER BY 1",
                 PARAMETERS(roles->str), error);
    if (known == NULL || (size_t)PQntuples(known) == count) {
        return known != NULL;
    }
    policy->is_reduced = true;
    message_clear_texts(&policy->roles, &policy->n_roles);
    for (int row = 0; !policy->is_restrictive && row < PQntuples(known); row++) {
        MESSAGE_APPEND(policy, roles, result_copy(known, row, 0));
    }
    if (policy->n_roles == 0 && !policy->is_restrictive) {
        message_take_text(&policy->obstacle, g_strdup("the target has none of its roles"));
    }
    return true;
}

/* Changes `policy` into what the target has been given. */
static bool create_policy(Target *target, const Pb__Table *table, Pb__RowPolicy *policy, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_autofree char *sql = fit_roles(target, policy, error) ? row_policy_sql(table, policy) : NULL;

    if (sql == NULL || (policy->obstacle[0] == '\0' && !ddl_try(target, sql, &refusal, error))) {
        return false;
    }
    if (refusal != NULL) {
        policy->is_reduced = true;
        message_take_text(&policy->obstacle, g_strdup(refusal->message));
    }
    if (policy->obstacle[0] == '\0') {
        if (policy->is_reduced) {
            log_info(target->who, "creates the policy %s of %s for %s, because the target lacks one of its roles",
                     policy->name, table->label, policy->is_restrictive ? "everyone" : "fewer roles");
        }
        return true;
    }
    log_info(target->who, "%s the policy %s of %s: %s", policy->is_restrictive ? "lets no row pass" : "leaves out",
             policy->name, table->label, policy->obstacle);
    if (!policy->is_restrictive) {
        policy->is_own = false;
        return true;
    }
    g_autofree char *closed = row_policy_sql(table, policy);
    g_autoptr(DdlScript) script = ddl_script_new(table->label);
    ddl_script_add(script, STEP_REQUIRED, "%s", closed);
    return ddl_script_run(script, target, error);
}

bool row_policies_create(Target *target, const Pb__Table *table, Pb__TableDefinition *definition, GError **error)
{
    bool sound = true;

    for (size_t i = 0; sound && definition->row_security != NULL && i < definition->row_security->n_policies; i++) {
        Pb__RowPolicy *wanted = definition->row_security->policies[i];

        if (wanted->is_due) {
            Pb__RowPolicy *made = message_copy(wanted);

            sound = create_policy(target, table, made, error);
            wanted->is_due = false;
            wanted->is_own = made->is_own;
            wanted->is_reduced = made->is_reduced;
            message_free(made);
        }
    }
    return sound;
}
