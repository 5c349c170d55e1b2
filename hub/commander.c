#include "hub/commander.h"

#include "hub/status.h"
#include "proto/verdict.h"

static void take_revocation(const Commander *commander, Pb__Revocation *request)
{
    g_autoptr(GError) failure = NULL;

    if (warden_revoke(commander->warden, commander->estate->config, request, &failure)) {
        LINK_SEND(commander->link, REVOCATION, revocation, request);
    }
    if (failure == NULL && request->retire && estate_spoke(commander->estate, request->node->name) != NULL) {
        error_set(&failure, ERROR_PROBLEM, "spoke %s is shut out, but the hub still keeps a trail for it",
                  request->node->name);
        error_hint(&failure, "take it out of the hub's file, and run: trailhub reload");
    }
    verdict_send(commander->link, failure);
}

static bool take_petition(Commander *commander, const Pb__Frame *frame, GError **error)
{
    if (commander->has_asked) {
        return error_set(error, ERROR_PROBLEM, "a link may have only one wait, verify or reload");
    }
    commander->has_asked = true;
    switch (frame->body_case) {
    case PB__FRAME__BODY_WAIT:
        commander->waiter = waiter_new(commander->estate, commander->link, frame->wait);
        return true;
    case PB__FRAME__BODY_VERIFY:
        commander->audit = audit_new(commander->estate, commander->link, frame->verify);
        return true;
    case PB__FRAME__BODY_INQUIRY:
        commander->inquiry = inquiry_new(commander->estate, commander->link, frame->inquiry);
        return true;
    case PB__FRAME__BODY_RELOAD:
        reload_start(commander->estate, commander->host, commander->link, frame->reload->dry_run);
        return true;
    default:
        return link_unexpected(frame, error);
    }
}

bool commander_take(Commander *commander, const Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        take_revocation(commander, frame->revocation);
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_STATUS_REQUEST) {
        g_autoptr(Pb__Status) status = status_make(commander->estate, commander->warden, frame->status_request);
        LINK_SEND(commander->link, STATUS, status, status);
        return true;
    }
    return take_petition(commander, frame, error);
}

void commander_clear(Commander *commander)
{
    g_clear_pointer(&commander->waiter, waiter_free);
    g_clear_pointer(&commander->audit, audit_free);
    g_clear_pointer(&commander->inquiry, inquiry_free);
    reload_abandon(commander->estate, commander->link);
}
