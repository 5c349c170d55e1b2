/* `certs init`, `certs issue` and `certs renew`, which sign certificates for keys on this host. */
#include "certs/cert_records.h"
#include "certs/issuer.h"
#include "cli/certs/certs.h"
#include "net/node.h"

#include <stdio.h>

bool command_certs_init(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) issued = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) nodes = nodes_of_config(invocation->config);
    const char *data_dir = invocation->config->data_dir;
    int64_t seconds = NODE_SECONDS;

    /* A node that has enrolled has its key on its own host. */
    for (guint i = nodes->len; i-- > 0;) {
        if (cert_records_has_issued(data_dir, &g_array_index(nodes, Identity, i))) {
            g_array_remove_index(nodes, i);
        }
    }
    if (!certs_read_valid(invocation, DAY_SECONDS, &seconds, error) ||
        !issuer_add_missing(data_dir, (const Identity *)nodes->data, nodes->len, seconds, issued, error)) {
        return false;
    }
    for (guint i = 0; i < issued->len; i++) {
        printf("issued %s\n", (const char *)issued->pdata[i]);
    }
    if (issued->len == 0) {
        puts("every node already has a certificate; `trailhub certs list` shows which are valid, and `certs issue` "
             "replaces one");
    }
    return true;
}

bool command_certs_issue(const Invocation *invocation, GError **error)
{
    const char *data_dir = invocation->config->data_dir;
    int64_t seconds = NODE_SECONDS;
    Identity identity;

    if (!certs_read_node(invocation, &identity, error) || !certs_check_listed(invocation->config, &identity, error) ||
        !certs_read_valid(invocation, DAY_SECONDS, &seconds, error)) {
        return false;
    }
    g_autofree char *words = identity_words(&identity);
    g_autofree char *directory = identity_directory(data_dir, &identity);

    /* The hub's certificate cannot be revoked, so it can be replaced directly. */
    if (identity.role != ROLE_HUB && certs_has_valid(data_dir, &identity)) {
        error_set(error, ERROR_PROBLEM, "%s already has a certificate, and a new one would not revoke it", words);
        return error_hint(error,
                          "to extend it: trailhub certs renew %s; for a new key, first: trailhub certs revoke %s",
                          words, words);
    }
    if (!issuer_replace(data_dir, &identity, seconds, error)) {
        return false;
    }
    printf("issued %s\n", directory);
    return true;
}

static bool renew(const char *data_dir, const Identity *identity, int64_t seconds, GError **error)
{
    g_autofree char *directory = identity_directory(data_dir, identity);

    if (!issuer_renew(data_dir, identity, seconds, error)) {
        return error_is(*error, ERROR_RETRY) &&
               error_hint(
                   error,
                   "an enrolled node renews its certificate through the hub; if it has expired, enrol the node again");
    }
    g_autofree char *until = validity_format(cert_records_validity(data_dir, identity, NULL).until);
    printf("renewed %s until %s\n", directory, until);
    return true;
}

bool command_certs_renew(const Invocation *invocation, GError **error)
{
    const char *data_dir = invocation->config->data_dir;
    g_autoptr(GArray) nodes = cert_records_nodes(data_dir);
    int64_t seconds = 0;
    unsigned renewed = 0;
    Identity named;

    if (!certs_read_valid(invocation, DAY_SECONDS, &seconds, error)) {
        return false;
    }
    if (invocation->argument_count > 0) {
        return certs_read_node(invocation, &named, error) && renew(data_dir, &named, seconds, error);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const Identity *identity = &g_array_index(nodes, Identity, i);
        bool is_held = false;
        const Validity validity = cert_records_validity(data_dir, identity, &is_held);
        if (!is_held || !cert_records_check(data_dir, identity, validity, NULL)) {
            continue;
        }
        if (!renew(data_dir, identity, seconds, error)) {
            return false;
        }
        renewed++;
    }
    return renewed > 0 || error_set(error, ERROR_PROBLEM, "there is no certificate to renew under %s", data_dir);
}
