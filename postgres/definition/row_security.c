#include "postgres/definition/row_security.h"

#include "postgres/client/quote.h"
#include "postgres/definition/row_security.sql.h"
#include "proto/message.h"

/* The columns of row_security.sql. */
enum {
    IS_ENABLED,
    IS_FORCED,
    POLICY_OID,
    POLICY_NAME,
    POLICY_IS_RESTRICTIVE,
    POLICY_COMMAND,
    POLICY_FILTER,
    POLICY_CHECK,
    POLICY_COLUMNS,
    POLICY_READS_ROW,
    POLICY_READS_TABLE,
    POLICY_ROLE
};

static bool is_sent_unchanged(const Pb__Table *table, int64_t attnum)
{
    bool is_sent = attnum > 0;

    for (size_t i = 0; is_sent && i < table->routing->n_excluded; i++) {
        is_sent = table->routing->excluded[i]->attnum != attnum;
    }
    for (size_t i = 0; is_sent && i < table->on_source->n_overwritten; i++) {
        is_sent = table->on_source->overwritten[i]->attnum != attnum;
    }
    return is_sent;
}

static const char *find_obstacle(const Rows *rows, int row, const Pb__Table *table)
{
    bool is_sent = !rows_bool(rows, row, POLICY_READS_ROW) || (table->routing->n_excluded == 0 && table->n_map == 0);

    for (char *numbers = rows_text(rows, row, POLICY_COLUMNS); is_sent && *numbers != '\0';) {
        is_sent = is_sent_unchanged(table, g_ascii_strtoll(numbers, &numbers, 10));
    }
    if (!is_sent) {
        return "it reads a column that is not sent as it is";
    }
    return rows_bool(rows, row, POLICY_READS_TABLE) ? "it queries a table, of which the target may hold only a part"
                                                    : NULL;
}

static Pb__RowPolicy *read_policy(const Rows *rows, int row, const Pb__Table *table)
{
    const char *obstacle = find_obstacle(rows, row, table);
    Pb__RowPolicy *policy = MESSAGE_NEW(row_policy);

    policy->oid = (uint32_t)rows_integer(rows, row, POLICY_OID);
    policy->name = rows_copy(rows, row, POLICY_NAME);
    policy->is_restrictive = rows_bool(rows, row, POLICY_IS_RESTRICTIVE);
    policy->command = rows_copy(rows, row, POLICY_COMMAND);
    if (obstacle != NULL) {
        policy->obstacle = g_strdup(obstacle);
    } else {
        policy->filter = rows_copy(rows, row, POLICY_FILTER);
        policy->check = rows_copy(rows, row, POLICY_CHECK);
    }
    return policy;
}

Pb__RowSecurity *row_security_from(const Rows *rows, const Pb__Table *table)
{
    Pb__RowPolicy *policy = NULL;

    if (rows_count(rows) == 0) {
        return NULL;
    }
    Pb__RowSecurity *security = MESSAGE_NEW(row_security);
    security->is_enabled = rows_bool(rows, 0, IS_ENABLED);
    security->is_forced = rows_bool(rows, 0, IS_FORCED);
    for (int row = 0; row < rows_count(rows) && rows_integer(rows, row, POLICY_OID) != 0; row++) {
        if (policy == NULL || policy->oid != rows_integer(rows, row, POLICY_OID)) {
            policy = read_policy(rows, row, table);
            MESSAGE_APPEND(security, policies, policy);
        }
        if (rows_text(rows, row, POLICY_ROLE)[0] != '\0') {
            MESSAGE_APPEND(policy, roles, rows_copy(rows, row, POLICY_ROLE));
        }
    }
    return security;
}

Pb__RowSecurity *row_security_read(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(Rows) rows =
        rows_from_result(database_query_prepared(database, ROW_SECURITY_SQL, PARAMETERS(table->label), error));

    if (rows != NULL && rows_count(rows) == 0) {
        error_set(error, ERROR_RETRY, "%s was replaced while it was read", table->label);
    }
    return row_security_from(rows, table);
}

char *row_policy_sql(const Pb__Table *table, const Pb__RowPolicy *policy)
{
    GString *sql = g_string_new("CREATE POLICY ");

    quote_identifier(sql, policy->name);
    g_string_append_printf(sql, " ON %s%s FOR %s", table->label, policy->is_restrictive ? " AS RESTRICTIVE" : "",
                           policy->command);
    for (size_t i = 0; i < policy->n_roles; i++) {
        quote_identifier(g_string_append(sql, i == 0 ? " TO " : ", "), policy->roles[i]);
    }
    if (policy->obstacle[0] != '\0') {
        /* A policy without WITH CHECK uses its USING for that too. */
        g_string_append(sql, strcmp(policy->command, "INSERT") == 0 ? " WITH CHECK (false)" : " USING (false)");
        return g_string_free(sql, FALSE);
    }
    if (policy->filter[0] != '\0') {
        g_string_append_printf(sql, " USING (%s)", policy->filter);
    }
    if (policy->check[0] != '\0') {
        g_string_append_printf(sql, " WITH CHECK (%s)", policy->check);
    }
    return g_string_free(sql, FALSE);
}
