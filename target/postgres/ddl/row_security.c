#include "target/postgres/ddl/row_security.h"

#include "base/log.h"
#include "postgres/client/quote.h"
#include "postgres/definition/row_security.h"
#include "proto/message.h"
#include "target/postgres/session/ddl_statement.h"
#include "target/postgres/state/stored_tables.h"

typedef struct {
    const Pb__Table *table;
    const Pb__RowSecurity *previous; /* the source's, as last applied to the target */
    Pb__RowSecurity *wanted;         /* the source's now */
    const Pb__RowSecurity *own;      /* the target's */
    bool halts;
    DdlScript *script;
    bool recreates_all; /* the target must alter a column that the source did not */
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

static bool is_alike(const PolicyDiff *diff, const Pb__RowPolicy *one, const Pb__RowPolicy *other)
{
    g_autofree char *left = row_policy_sql(diff->table, one);
    g_autofree char *right = row_policy_sql(diff->table, other);

    return strcmp(left, right) == 0;
}

/* The source must create a policy again to alter its column, which changes its OID. A policy that the target could not
 * fully create is tried again at each change. */
static bool is_unchanged(const PolicyDiff *diff, const Pb__RowPolicy *previous, const Pb__RowPolicy *wanted)
{
    return previous != NULL && wanted != NULL && is_alike(diff, previous, wanted) &&
           (diff->halts || (previous->oid == wanted->oid && !previous->is_reduced && !diff->recreates_all));
}

/* With `ddl: stop`, a different policy of that name counts as the operator's version of the new one. */
static bool is_obsolete(const PolicyDiff *diff, const Pb__RowPolicy *own)
{
    const Pb__RowPolicy *previous = find_policy(diff->previous, own->name);
    const Pb__RowPolicy *wanted = find_policy(diff->wanted, own->name);

    return previous != NULL && !is_unchanged(diff, previous, wanted) &&
           (diff->halts ? wanted == NULL || is_alike(diff, previous, own) : previous->is_own);
}

static void drop_policies(const PolicyDiff *diff)
{
    for (size_t i = 0; i < diff->own->n_policies; i++) {
        if (is_obsolete(diff, diff->own->policies[i])) {
            g_autofree char *name = quoted_identifier(diff->own->policies[i]->name);

            ddl_script_add(diff->script, STEP_REQUIRED, "DROP POLICY %s ON %s", name, diff->table->label);
        }
    }
}

static void mark_policies(const PolicyDiff *diff)
{
    for (size_t i = 0; i < diff->wanted->n_policies; i++) {
        Pb__RowPolicy *wanted = diff->wanted->policies[i];
        const Pb__RowPolicy *previous = find_policy(diff->previous, wanted->name);
        const Pb__RowPolicy *own = find_policy(diff->own, wanted->name);

        wanted->is_due = !is_unchanged(diff, previous, wanted) && (own == NULL || is_obsolete(diff, own)) &&
                         (wanted->is_restrictive || !diff->wanted->is_sites);
        wanted->is_own = wanted->is_due || (previous != NULL && previous->is_own);
        if (wanted->is_due) {
            g_autofree char *sql = row_policy_sql(diff->table, wanted);

            ddl_script_add(diff->script, STEP_SHOWN, "%s", sql);
        }
    }
}

static void switch_security(const PolicyDiff *diff, bool may_force)
{
    const Pb__RowSecurity *previous = diff->previous;
    const Pb__RowSecurity *own = diff->own;
    Pb__RowSecurity *wanted = diff->wanted;
    const char *label = diff->table->label;

    wanted->is_sites = !diff->halts && own->is_enabled && (previous->is_sites || !previous->is_enabled);
    wanted->is_forced = wanted->is_forced && may_force;
    if (wanted->is_sites) {
        return;
    }
    if (wanted->is_enabled != previous->is_enabled && wanted->is_enabled != own->is_enabled) {
        ddl_script_add(diff->script, STEP_REQUIRED, "ALTER TABLE %s %s ROW LEVEL SECURITY", label,
                       wanted->is_enabled ? "ENABLE" : "DISABLE");
    }
    if (wanted->is_forced != previous->is_forced && wanted->is_forced != own->is_forced) {
        ddl_script_add(diff->script, STEP_REQUIRED, "ALTER TABLE %s %s ROW LEVEL SECURITY", label,
                       wanted->is_forced ? "FORCE" : "NO FORCE");
    }
}

/* FORCE applies to the owner, which is the spoke's user. So it is set only if that user still sees all rows. */
static bool compare_with_target(Target *target, PolicyDiff *diff, GError **error)
{
    g_autoptr(PGresult) exempt = pg_query(
        target, "SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolbypassrls)", NULL, error);
    Pb__RowSecurity *own = exempt != NULL ? row_security_read(pg_database(target), diff->table, error) : NULL;

    if (own == NULL) {
        return false;
    }
    diff->own = own;
    switch_security(diff, PQntuples(exempt) > 0);
    drop_policies(diff);
    mark_policies(diff);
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
    PolicyDiff policies = {.table = table,
                           .previous = earlier != NULL ? earlier : &NONE,
                           .wanted = wanted->row_security,
                           .halts = target->options->halts_on_ddl,
                           .script = diff->script};
    bool is_created = false;

    if (wanted->row_security == NULL) {
        wanted->row_security = earlier != NULL ? message_copy(earlier) : NULL;
        return true;
    }
    if (is_unused(policies.previous) && is_unused(policies.wanted)) {
        return true;
    }
    policies.recreates_all = converts_column(diff);
    return created_object_exists(target, "table", table->schema, table->name, &is_created, error) &&
           (!(is_created || (policies.halts && earlier != NULL)) || compare_with_target(target, &policies, error));
}

void row_policies_show(const Pb__Table *table, const Pb__TableDefinition *definition, DdlScript *script)
{
    Pb__RowSecurity *wanted = message_copy(definition->row_security != NULL ? definition->row_security : &NONE);
    const PolicyDiff diff = {table, &NONE, wanted, &NONE, true, script, false};

    switch_security(&diff, false);
    mark_policies(&diff);
    message_free(wanted);
}

/* A member of a missing role may still have an account here. So a restrictive policy then applies to everyone. */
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

/* Changes `policy` to what was really created. */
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
    bool ok = true;

    for (size_t i = 0; ok && definition->row_security != NULL && i < definition->row_security->n_policies; i++) {
        Pb__RowPolicy *wanted = definition->row_security->policies[i];

        if (wanted->is_due) {
            Pb__RowPolicy *made = message_copy(wanted);

            ok = create_policy(target, table, made, error);
            wanted->is_due = false;
            wanted->is_own = made->is_own;
            wanted->is_reduced = made->is_reduced;
            message_free(made);
        }
    }
    return ok;
}
