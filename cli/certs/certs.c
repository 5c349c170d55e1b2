#include "cli/certs/certs.h"

#include "certs/cert_records.h"
#include "certs/issuer.h"
#include "config/errors.h"
#include "config/read/values.h"

static void add_node(GArray *nodes, Role role, const char *name)
{
    const Identity identity = identity_of(role, name);

    g_array_append_val(nodes, identity);
}

GArray *certs_nodes_of(const Config *config)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(Identity));

    add_node(nodes, ROLE_HUB, NULL);
    add_node(nodes, ROLE_OPERATOR, NULL);
    for (guint i = 0; i < config->sources->len; i++) {
        add_node(nodes, ROLE_CAPTURE, ((const ConfigSource *)config->sources->pdata[i])->name);
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        add_node(nodes, ROLE_SPOKE, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
    }
    return nodes;
}

bool certs_issue_for(const Config *config, GError **error)
{
    g_autoptr(GArray) nodes = certs_nodes_of(config);

    return issuer_add_missing(config->data_dir, (const Identity *)nodes->data, nodes->len, NODE_SECONDS, NULL, error);
}

bool certs_read_node(const Invocation *invocation, Identity *identity, GError **error)
{
    char **words = invocation->arguments;

    if (!identity_parse(words[0], words[1], identity) &&
        (words[1] != NULL || !identity_parse_label(words[0], identity))) {
        g_autofree char *text = g_strjoinv(" ", words);
        g_autofree char *shown = config_safe_name(text);
        error_set(error, ERROR_CONFIG, "%s is not a node", shown);
        return error_hint(error, "write hub, operator, capture NAME or spoke NAME");
    }
    return true;
}

bool certs_has_valid(const char *data_dir, const Identity *identity)
{
    const Validity validity = cert_records_validity(data_dir, identity, NULL);

    return validity.until > validity_now() && cert_records_check(data_dir, identity, validity, NULL);
}

bool certs_check_listed(const Config *config, const Identity *identity, GError **error)
{
    if (config->sources->len == 0 || !role_has_many(identity->role)) {
        return true;
    }
    return identity->role == ROLE_CAPTURE ? config_source(config, identity->name, error) != NULL
                                          : config_spoke(config, identity->name, error) != NULL;
}

bool certs_read_valid(const Invocation *invocation, int64_t least_seconds, int64_t *seconds, GError **error)
{
    uint64_t valid_ms = 0;

    if (invocation->valid == NULL) {
        return true;
    }
    if (!setting_read_option("--valid", invocation->valid, setting_read_duration, &valid_ms, error)) {
        return false;
    }
    *seconds = (int64_t)(valid_ms / 1000);
    return *seconds >= least_seconds ||
           error_set(error, ERROR_CONFIG, "--valid must be at least %s", least_seconds == DAY_SECONDS ? "1d" : "1s");
}
