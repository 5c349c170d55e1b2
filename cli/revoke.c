/* `certs revoke`, and `retire`, which is a revocation for good. */
#include "base/files.h"
#include "certs/records.h"
#include "cli/certs.h"
#include "cli/client.h"
#include "proto/node.h"
#include "proto/verdict.h"

#include <stdio.h>

enum {
    TIMEOUT_MS = 10000
};

/* It is recorded both on the hub, which refuses by it, and here, where later certificates may be issued. */
static bool revoke_node(const Config *config, const Identity *identity, bool retire, GError **error)
{
    g_autofree char *words = identity_words(identity);
    g_autoptr(GError) failure = NULL;
    Pb__Frame frame = PB__FRAME__INIT;
    Pb__Revocation request = PB__REVOCATION__INIT;
    Pb__Node node = node_of(identity);

    request.node = &node;
    request.time = validity_now();
    request.retire = retire;
    frame.body_case = PB__FRAME__BODY_REVOCATION;
    frame.revocation = &request;
    g_autoptr(Pb__Frame) answer =
        client_ask(config, &(Exchange){&frame, PB__FRAME__BODY_VERDICT, .timeout_ms = TIMEOUT_MS}, &failure);
    if (answer == NULL && !file_exists(config->data_dir, "hub")) {
        error_pass(error, &failure);
        error_prefix(error, "nothing was revoked: ");
        return error_hint(error, "repeat this once the hub answers, or run it on the hub's host");
    }
    if (!records_revoke(config->data_dir, identity, request.time, error) ||
        (retire && !records_forget(config->data_dir, identity, error)) ||
        (answer != NULL && !verdict_check(answer->verdict, error))) {
        return false;
    }
    printf("%s %s%s\n", retire ? "retired" : "revoked every certificate of", words,
           answer != NULL ? "" : "; the hub did not answer, and if it runs, ends that node's link within a minute");
    return true;
}

bool command_certs_revoke(const Invocation *invocation, GError **error)
{
    Identity identity;

    /* A slip in the name would leave the node that was meant as it is. */
    if (!certs_read_node(invocation, false, &identity, error) ||
        !certs_read_node(invocation, !records_has(invocation->config->data_dir, &identity), &identity, error)) {
        return false;
    }
    if (identity.role == ROLE_HUB) {
        error_set(error, ERROR_CONFIG, "the hub's certificate cannot be revoked, since agents would not hear of it");
        return error_hint(error, "if its key is lost, remove certs/ on every host, and run trailhub certs init");
    }
    return revoke_node(invocation->config, &identity, false, error);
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
    if (!records_has(config->data_dir, &identity)) {
        printf("this host knows of no certificate of spoke %s; is that its name?\n", identity.name);
    }
    return revoke_node(config, &identity, true, error);
}
