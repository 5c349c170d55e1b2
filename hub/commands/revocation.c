#include "hub/commands/revocation.h"

#include "hub/commands/operator_request.h"
#include "net/node.h"

/* A hub that was restarted without the spoke keeps its pause, because the other hub might still have the spoke. */
static bool end_pause_of_retired(const HubState *hub, const Pb__Revocation *request, GError **error)
{
    Identity agent;

    if (!node_identity(request->node, &agent, error)) {
        return false;
    }
    return !request->retire || node_check_configured(hub->config, &agent, NULL) ||
           !pauses_get(hub->pauses, &agent).is_paused || pauses_set(hub->pauses, &agent, false, error);
}

void revocation_start(HubState *hub, Connection *conn, Pb__Revocation *request)
{
    OperatorRequest *command = request_new(sizeof(OperatorRequest), REQUEST_REVOCATION, NULL, hub, conn);
    g_autoptr(GError) failure = NULL;

    if (!hub_certs_revoke(hub->certs, hub->config, request, &failure)) {
        request_finish(command, failure);
        return;
    }
    CONNECTION_SEND(conn, REVOCATION, revocation, request);
    alarm_wake(hub->check_certificates);
    const bool ok = end_pause_of_retired(hub, request, &failure);
    request_share(command, "revocation");
    if (ok && request->retire && hub_state_spoke(hub, request->node->name) != NULL) {
        error_set(&failure, ERROR_PROBLEM, "spoke %s can no longer connect, but the hub still keeps a trail for it",
                  request->node->name);
        error_hint(&failure, "remove it from the hub's configuration, and run: trailhub reload");
    }
    request_finish(command, failure);
}
