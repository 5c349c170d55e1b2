/* `certs revoke`, and `retire`, which also removes the spoke permanently. */
#include "base/files.h"
#include "certs/cert_records.h"
#include "cli/certs/certs.h"
#include "cli/common/client.h"
#include "config/errors.h"
#include "hub/state/pauses.h"
#include "net/node.h"
#include "net/replies.h"

#include <stdio.h>

static bool record_here(const Config *config, const Identity *identity, int64_t time, bool retire, GError **error)
{
    return cert_records_revoke(config->data_dir, identity, time, error) &&
           (!retire || cert_records_forget(config->data_dir, identity, error));
}

/* Writes to the hub's records directly. The hub reads them for each new connection, and regularly for open ones. */
static bool revoke_without_hub(const Invocation *invocation, const Identity *identity, bool retire, GError **failure,
                               GError **error)
{
    const Config *config = invocation->config;
    g_autofree char *words = identity_words(identity);

    if (!file_exists(config->data_dir, "hub")) {
        error_pass(error, failure);
        error_prefix(error, "nothing was revoked: ");
        return error_hint(error, "try again when the hub answers, or run this on the hub's host");
    }
    if (!cert_records_has(config->data_dir, identity) && !certs_check_listed(config, identity, error)) {
        return false;
    }
    if (!record_here(config, identity, validity_now(), retire, error) ||
        (retire && !pauses_forget(config, identity, error))) {
        return false;
    }
    if (config_has_standby(config)) {
        error_from_peer(error, ERROR_PROBLEM, (*failure)->message);
        error_prefix(error, "the revocation is stored only on this host: ");
        return error_hint(error, "the other hub catches up when the two meet; repeat the command then, to be sure");
    }
    (void)fprintf(stderr, "cannot reach the hub; if it is running, it will disconnect %s within a minute: %.*s\n",
                  words, (int)strcspn((*failure)->message, "\n"), (*failure)->message);
    return true;
}

/* The revocation is recorded on the hub, which enforces it, and on this host, which may issue later certificates. */
static bool revoke_node(const Invocation *invocation, const Identity *identity, bool retire, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(message_free);
    g_autofree char *words = identity_words(identity);
    g_autoptr(GError) failure = NULL;
    Pb__Revocation request = PB__REVOCATION__INIT;
    Pb__Node node = node_of(identity);

    request.node = &node;
    request.retire = retire;
    const Exchange exchange = {REQUEST(REVOCATION, revocation, &request), PB__FRAME__BODY_VERDICT,
                               .timeout_ms = CLIENT_TIMEOUT_MS, .part = PB__FRAME__BODY_REVOCATION, .parts = records};
    g_autoptr(Pb__Frame) answer = client_ask(invocation->config, &exchange, &failure);
    const Pb__Revocation *record = records->len > 0 ? records->pdata[0] : NULL;
    if ((record != NULL && !record_here(invocation->config, identity, record->time, retire, error)) ||
        !(answer != NULL ? verdict_check(answer->verdict, error)
                         : revoke_without_hub(invocation, identity, retire, &failure, error))) {
        return false;
    }
    printf("%s %s\n", retire ? "retired" : "revoked every certificate of", words);
    return true;
}

bool command_certs_revoke(const Invocation *invocation, GError **error)
{
    Identity identity;

    if (!certs_read_node(invocation, &identity, error)) {
        return false;
    }
    if (identity.role == ROLE_HUB) {
        error_set(error, ERROR_CONFIG, "the hub's certificate cannot be revoked, because agents would not learn of it");
        return error_hint(error, "if its key is lost, remove certs/ on every host, and run trailhub certs init");
    }
    return revoke_node(invocation, &identity, false, error);
}

bool command_retire(const Invocation *invocation, GError **error)
{
    const Config *config = invocation->config;
    const ConfigSpoke *listed = config_spoke(config, invocation->arguments[0], NULL);
    Identity identity;

    if (!identity_parse(role_name(ROLE_SPOKE), invocation->arguments[0], &identity)) {
        g_autofree char *shown = config_safe_name(invocation->arguments[0]);
        return error_set(error, ERROR_CONFIG, "%s is not a valid name for a spoke", shown);
    }
    if (listed != NULL) {
        error_set(error, ERROR_CONFIG, "%s:%u: the configuration still has spoke %s", config->path, listed->line,
                  listed->name);
        return error_hint(error, "remove it and run `trailhub reload` first, so that the hub stops writing its trail");
    }
    return revoke_node(invocation, &identity, true, error);
}
