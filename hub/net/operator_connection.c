#include "hub/net/operator_connection.h"

#include "hub/status/status.h"
#include "net/replies.h"

static void take_revocation(const OperatorConnection *commander, Pb__Revocation *request)
{
    g_autoptr(GError) failure = NULL;

    if (hub_certs_revoke(commander->hub->certs, commander->hub->config, request, &failure)) {
        CONNECTION_SEND(commander->conn, REVOCATION, revocation, request);
    }
    if (failure == NULL && request->retire && hub_state_spoke(commander->hub, request->node->name) != NULL) {
        error_set(&failure, ERROR_PROBLEM, "spoke %s is shut out, but the hub still keeps a trail for it",
                  request->node->name);
        error_hint(&failure, "take it out of the hub's file, and run: trailhub reload");
    }
    verdict_send(commander->conn, failure);
}

static bool take_petition(OperatorConnection *commander, const Pb__Frame *frame, GError **error)
{
    if (commander->has_asked) {
        return error_set(error, ERROR_PROBLEM, "a link may have only one wait, verify or reload");
    }
    commander->has_asked = true;
    switch (frame->body_case) {
    case PB__FRAME__BODY_WAIT:
        commander->waiter = hub_wait_new(commander->hub, commander->conn, frame->wait);
        return true;
    case PB__FRAME__BODY_VERIFY:
        commander->audit = hub_verify_new(commander->hub, commander->conn, frame->verify);
        return true;
    case PB__FRAME__BODY_AGENT_REQUEST:
        commander->inquiry = agent_command_new(commander->hub, commander->conn, frame->agent_request);
        return true;
    case PB__FRAME__BODY_RELOAD:
        reload_start(commander->hub, commander->host, commander->conn, frame->reload->dry_run);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

bool operator_connection_take(OperatorConnection *commander, const Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        take_revocation(commander, frame->revocation);
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_STATUS_REQUEST) {
        g_autoptr(Pb__Status) status = status_make(commander->hub, frame->status_request);
        CONNECTION_SEND(commander->conn, STATUS, status, status);
        return true;
    }
    return take_petition(commander, frame, error);
}

void operator_connection_clear(OperatorConnection *commander)
{
    g_clear_pointer(&commander->waiter, hub_wait_free);
    g_clear_pointer(&commander->audit, hub_verify_free);
    g_clear_pointer(&commander->inquiry, agent_command_free);
    reload_abandon(commander->hub, commander->conn);
}
