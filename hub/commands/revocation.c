#include "hub/commands/revocation.h"

#include "hub/commands/operator_request.h"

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
    request_share(command, "revocation");
    if (request->retire && hub_state_spoke(hub, request->node->name) != NULL) {
        error_set(&failure, ERROR_PROBLEM, "spoke %s can no longer connect, but the hub still keeps a trail for it",
                  request->node->name);
        error_hint(&failure, "remove it from the hub's configuration, and run: trailhub reload");
    }
    request_finish(command, failure);
}
