#include "cli/certs/certs.h"

#include "certs/cert_records.h"
#include "certs/issuer.h"
#include "config/errors.h"
#include "config/read/values.h"
#include "net/node.h"

bool certs_issue_for(const Config *config, GError **error)
{
    g_autoptr(GArray) nodes = nodes_of_config(config);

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
        return error_hint(error, "write hub, operator, capture NAME, spoke NAME or ingest NAME");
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
    return config->sources->len == 0 || node_check_configured(config, identity, error);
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
