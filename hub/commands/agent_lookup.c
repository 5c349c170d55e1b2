#include "hub/commands/agent_lookup.h"

#include "config/errors.h"
#include "net/node.h"

static bool refuse_unknown(const HubState *hub, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < hub->source_count; i++) {
        g_ptr_array_add(names, hub->sources[i].config->name);
    }
    for (size_t i = 0; i < hub->spoke_count; i++) {
        g_ptr_array_add(names, hub->spokes[i]->config->name);
    }
    g_autofree char *shown = config_safe_name(name);
    error_set(error, ERROR_CONFIG, "the hub's file has no source or spoke %s", shown);
    return config_suggest(error, name, names, "sources and spokes");
}

static bool choose_role(const HubState *hub, const Pb__Node *node, Role *role, GError **error)
{
    const bool is_source = hub_state_source(hub, node->name) != NULL;
    const bool is_spoke = hub_state_spoke(hub, node->name) != NULL;

    if (node->role[0] != '\0') {
        *role = strcmp(node->role, role_name(ROLE_CAPTURE)) == 0 ? ROLE_CAPTURE : ROLE_SPOKE;
        return *role == ROLE_CAPTURE ? config_source(hub->config, node->name, error) != NULL
                                     : config_spoke(hub->config, node->name, error) != NULL;
    }
    if (strcmp(node->name, role_name(ROLE_HUB)) == 0) {
        *role = ROLE_HUB;
        return true;
    }
    if (is_source && is_spoke) {
        error_set(error, ERROR_CONFIG, "%s is both a source and a spoke", node->name);
        return error_hint(error, "say `capture %s` or `spoke %s`", node->name, node->name);
    }
    *role = is_source ? ROLE_CAPTURE : ROLE_SPOKE;
    return is_source || is_spoke || refuse_unknown(hub, node->name, error);
}

bool addressee_find(const HubState *hub, const Pb__Node *node, Addressee *subject, GError **error)
{
    Role role = ROLE_HUB;

    if (node == NULL) {
        return error_set(error, ERROR_CONFIG, "the inquiry names no node");
    }
    if (!choose_role(hub, node, &role, error)) {
        return false;
    }
    const HubSource *source = role == ROLE_CAPTURE ? hub_state_source(hub, node->name) : NULL;
    const HubSpoke *spoke = role == ROLE_SPOKE ? hub_state_spoke(hub, node->name) : NULL;
    *subject = (Addressee){identity_of(role, node->name), source, spoke, spoke != NULL ? spoke->conn : NULL};
    subject->conn = source != NULL ? source->capture.conn : subject->conn;
    return true;
}

static void add_error(Pb__Reply *reply, const char *message)
{
    if (message[0] != '\0') {
        MESSAGE_APPEND(reply, errors, g_strdup(message));
    }
}

static void add_failure(Pb__Reply *reply, const GError *failure)
{
    add_error(reply, failure != NULL ? failure->message : "");
}

/* A pause is told apart, and that of an agent which is away may have ended since. */
static void add_report(Pb__Reply *reply, const Pb__Report *report)
{
    if (report != NULL) {
        const bool is_current = report->state != PB__STATE__PAUSED || (!reply->is_paused && !reply->is_offline);
        add_error(reply, is_current ? report->error : "");
        add_error(reply, report->had_stopped);
    }
}

Pb__Reply *addressee_describe(const HubState *hub, const Addressee *subject)
{
    const Identity *identity = &subject->identity;
    const Pb__Node node = node_of(identity);
    Pb__Reply *reply = MESSAGE_NEW(reply);

    reply->node = message_copy(&node);
    reply->is_offline = identity->role != ROLE_HUB && subject->conn == NULL;
    reply->is_paused = pauses_contain(hub->pauses, identity->role, identity->name);
    for (size_t i = 0; i < hub->source_count; i++) {
        const HubSource *source = &hub->sources[i];
        if (subject->spoke != NULL) {
            add_report(reply, subject->spoke->subscribers[i].report);
        } else if (subject->source == source) {
            add_report(reply, source->capture.report);
            add_failure(reply, version_mismatch_since(&source->capture.mismatch, 0));
        } else if (identity->role == ROLE_HUB) {
            add_failure(reply, source->routing.failure);
        }
    }
    if (subject->spoke != NULL) {
        add_failure(reply, version_mismatch_since(&subject->spoke->mismatch, 0));
    }
    return reply;
}
