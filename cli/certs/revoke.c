/* `certs revoke`, and `retire`, which is a revocation for good. */
#include "base/files.h"
#include "certs/cert_records.h"
#include "cli/certs/certs.h"
#include "cli/common/client.h"
#include "hub/state/pauses.h"
#include "net/node.h"
#include "net/verdict.h"

#include <stdio.h>

enum {
    TIMEOUT_MS = 10000
};

static bool record_here(const Config *config, const Identity *identity, int64_t time, bool retire, GError **error)
{
    return cert_records_revoke(config->data_dir, identity, time, error) &&
           (!retire || cert_records_forget(config->data_dir, identity, error));
}

/* The hub reads its own records at each link, and now and then for those that are open. */
static bool revoke_unasked(const Invocation *invocation, const Identity *identity, bool retire, GError **failure,
                           GError **error)
{
    const Config *config = invocation->config;
    g_autofree char *words = identity_words(identity);

    if (!file_exists(config->data_dir, "hub")) {
        error_pass(error, failure);
        error_prefix(error, "nothing was revoked: ");
        return error_hint(error, "repeat this once the hub answers, or on a host where it has run");
    }
    if (!cert_records_has(config->data_dir, identity) && !certs_check_listed(config, identity, error)) {
        return false;
    }
    (void)fprintf(stderr, "the hub cannot be asked, and if it runs, ends the link of %s within a minute: %.*s\n", words,
                  (int)strcspn((*failure)->message, "\n"), (*failure)->message);
    return record_here(config, identity, validity_now(), retire, error) &&
           (!retire || pauses_forget(config->data_dir, identity, error));
}

/* It is recorded both on the hub, which refuses by it, and here, where later certificates may be issued. */
static bool revoke_node(const Invocation *invocation, const Identity *identity, bool retire, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(message_free);
    g_autofree char *words = identity_words(identity);
    g_autoptr(GError) failure = NULL;
    Pb__Frame frame = PB__FRAME__INIT;
    Pb__Revocation request = PB__REVOCATION__INIT;
    Pb__Node node = node_of(identity);

    request.node = &node;
    request.retire = retire;
    frame.body_case = PB__FRAME__BODY_REVOCATION;
    frame.revocation = &request;
    const Exchange exchange = {&frame, PB__FRAME__BODY_VERDICT, .timeout_ms = TIMEOUT_MS,
                               .part = PB__FRAME__BODY_REVOCATION, .parts = records};
    g_autoptr(Pb__Frame) answer = client_ask(invocation->config, &exchange, &failure);
    const Pb__Frame *record = records->len > 0 ? records->pdata[0] : NULL;
    if ((record != NULL && !record_here(invocation->config, identity, record->revocation->time, retire, error)) ||
        !(answer != NULL ? verdict_check(answer->verdict, error)
                         : revoke_unasked(invocation, identity, retire, &failure, error))) {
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
        error_set(error, ERROR_CONFIG, "the hub's certificate cannot be revoked, since agents would not hear of it");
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
        return error_set(error, ERROR_CONFIG, "that is not a spoke's name");
    }
    if (listed != NULL) {
        error_set(error, ERROR_CONFIG, "%s:%u: the file still has spoke %s", config->path, listed->line, listed->name);
        return error_hint(error,
                          "take it out and run `trailhub reload` first, or the hub would go on writing its trail");
    }
    return revoke_node(invocation, &identity, true, error);
}
