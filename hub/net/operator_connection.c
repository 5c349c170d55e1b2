#include "hub/net/operator_connection.h"

#include "hub/commands/agent_command.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/reload.h"
#include "hub/commands/revocation.h"
#include "hub/commands/row_search.h"
#include "hub/commands/seed.h"
#include "hub/commands/verify.h"
#include "hub/commands/wait.h"
#include "hub/state/hub_duty.h"
#include "hub/status/site_status.h"
#include "hub/status/status.h"
#include "net/agent_runner.h"
#include "net/replies.h"

static void tell_duty(const OperatorConnection *command)
{
    Pb__DutyNotice notice = PB__DUTY_NOTICE__INIT;

    notice.duty = hub_duty(command->hub);
    CONNECTION_SEND(command->conn, DUTY, duty, &notice);
}

void operator_connection_take_duty(OperatorConnection *command)
{
    g_autoptr(GError) failure = NULL;

    if (command->knows_both_hubs) {
        tell_duty(command);
    }
    if (hub_check_duty(command->hub, &failure)) {
        return;
    }
    requests_fail(command->hub, command->conn, REQUEST_VERIFY, failure);
    requests_fail(command->hub, command->conn, REQUEST_RELOAD, failure);
    requests_fail(command->hub, command->conn, REQUEST_SEED, failure);
    /* Otherwise it moves to the other hub by itself. */
    if (!command->knows_both_hubs) {
        requests_fail(command->hub, command->conn, REQUEST_WAIT, failure);
    }
}

/* A pause and a revocation are for both hubs, so either takes them. */
static bool needs_active_hub(const OperatorConnection *command, const Pb__Frame *frame)
{
    if (frame->body_case == PB__FRAME__BODY_AGENT_REQUEST) {
        return !request_is_pause_or_resume(frame->agent_request) &&
               frame->agent_request->subject != PB__AGENT_REQUEST__SUBJECT__EVENTS;
    }
    return !command->knows_both_hubs && frame->body_case != PB__FRAME__BODY_REVOCATION;
}

static bool start_request(const OperatorConnection *command, const Pb__Frame *frame, GError **error)
{
    HubState *hub = command->hub;
    g_autoptr(GError) failure = NULL;

    if (needs_active_hub(command, frame) && !hub_check_duty(hub, &failure)) {
        verdict_send(command->conn, failure);
    } else if (frame->body_case == PB__FRAME__BODY_WAIT) {
        hub_wait_start(hub, command->conn, frame->wait);
    } else if (frame->body_case == PB__FRAME__BODY_VERIFY) {
        hub_verify_start(hub, command->conn, frame->verify);
    } else if (frame->body_case == PB__FRAME__BODY_AGENT_REQUEST) {
        agent_command_start(hub, command->conn, frame->agent_request);
    } else if (frame->body_case == PB__FRAME__BODY_SEED_REQUEST) {
        hub_seed_start(hub, command->conn, frame->seed_request);
    } else if (frame->body_case == PB__FRAME__BODY_ROW_SEARCH) {
        row_search_start(hub, command->conn, frame->row_search);
    } else if (frame->body_case == PB__FRAME__BODY_RELOAD) {
        reload_start(hub, command->conn, frame->reload->dry_run);
    } else if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        revocation_start(hub, command->conn, frame->revocation);
    } else {
        return connection_unexpected(frame, error);
    }
    return true;
}

static bool take_from_site(OperatorConnection *command, const Pb__Frame *frame, GError **error)
{
    if (frame->body_case != PB__FRAME__BODY_STATUS_REQUEST || command->has_requested) {
        return connection_unexpected(frame, error);
    }
    command->has_requested = true;
    g_autoptr(Pb__Status) status = hub_check_duty(command->hub, error)
                                       ? site_status_make(command->hub, connection_peer(command->conn), error)
                                       : NULL;
    if (status != NULL) {
        CONNECTION_SEND(command->conn, STATUS, status, status);
    }
    return status != NULL;
}

bool operator_connection_take(OperatorConnection *command, const Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_WATCH_DUTY) {
        command->knows_both_hubs = true;
        tell_duty(command);
        return true;
    }
    if (connection_peer(command->conn)->role != ROLE_OPERATOR) {
        return take_from_site(command, frame, error);
    }
    if (frame->body_case == PB__FRAME__BODY_STATUS_REQUEST) {
        g_autoptr(Pb__Status) status = status_make(command->hub, frame->status_request);
        CONNECTION_SEND(command->conn, STATUS, status, status);
        return true;
    }
    if (hub_seed_uses(command->hub, command->conn)) {
        return hub_seed_take(command->hub, command->conn, frame, error);
    }
    if (command->has_requested) {
        return error_set(error, ERROR_PROBLEM, "a connection may have only one wait, verify or reload");
    }
    command->has_requested = true;
    return start_request(command, frame, error);
}
