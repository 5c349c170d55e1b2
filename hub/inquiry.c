#include "hub/inquiry.h"

#include "hub/petition.h"
#include "proto/verdict.h"

struct Inquiry {
    Petition petition;
    const Link *agent; /* NULL once it is answered */
    uint64_t token;
    unsigned awaited; /* verdicts */
};

static void answer(Inquiry *inquiry, const GError *failure)
{
    inquiry->agent = NULL;
    petition_answer(&inquiry->petition, failure);
}

static bool check_feed(const HubSpoke *spoke, const Feed *feed, const Pb__Inquiry *request, GError **error)
{
    if (request->subject == PB__INQUIRY__SUBJECT__RETRY && feed->report->state >= PB__STATE__PAUSED) {
        error_set(error, ERROR_PROBLEM, "spoke %s is not applying changes, and so can retry none", spoke->config->name);
        return error_hint(error, "`trailhub status` gives the cause and its mend");
    }
    return true;
}

/* An array that borrows the names of the sources to ask about. */
static GPtrArray *choose_sources(const Estate *estate, const HubSpoke *spoke, const Pb__Inquiry *request,
                                 GError **error)
{
    const bool skips = request->subject == PB__INQUIRY__SUBJECT__SKIP;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (request->source[0] != '\0' && config_source(estate->config, request->source, error) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < estate->source_count; i++) {
        const Feed *feed = &estate->sources[i].feeds[spoke->index];
        char *name = estate->sources[i].config->name;
        if ((request->source[0] != '\0' && strcmp(request->source, name) != 0) ||
            (skips && feed->report->state != PB__STATE__STOPPED)) {
            continue;
        }
        if (!check_feed(spoke, feed, request, error)) {
            return NULL;
        }
        g_ptr_array_add(names, name);
    }
    if (names->len == 0) {
        error_set(error, ERROR_PROBLEM, "spoke %s has not stopped, so there is no transaction to pass over",
                  spoke->config->name);
    } else if (skips && names->len > 1) {
        error_set(error, ERROR_CONFIG, "spoke %s has stopped on several sources", spoke->config->name);
        error_hint(error, "choose one with --source");
    }
    return *error == NULL ? g_steal_pointer(&names) : NULL;
}

static bool ask(Inquiry *inquiry, const Pb__Inquiry *request, GError **error)
{
    const Estate *estate = inquiry->petition.estate;
    const char *name = request->node != NULL ? request->node->name : "";

    if (config_spoke(estate->config, name, error) == NULL) {
        return false;
    }
    const HubSpoke *spoke = estate_spoke(estate, name);
    if (spoke->link == NULL) {
        return error_set(error, ERROR_PROBLEM, "spoke %s is offline", name);
    }
    g_autoptr(GPtrArray) sources = choose_sources(estate, spoke, request, error);
    for (guint i = 0; sources != NULL && i < sources->len; i++) {
        Pb__Inquiry own = *request;
        own.token = inquiry->token;
        own.source = sources->pdata[i];
        LINK_SEND(spoke->link, INQUIRY, inquiry, &own);
        inquiry->agent = spoke->link;
        inquiry->awaited++;
    }
    petition_note(&inquiry->petition, "spoke", name, "has yet to answer", "");
    return sources != NULL;
}

Inquiry *inquiry_new(Estate *estate, Link *link, const Pb__Inquiry *request)
{
    Inquiry *inquiry = g_new(Inquiry, 1);
    g_autoptr(GError) failure = NULL;

    *inquiry = (Inquiry){.token = token_new()};
    petition_open(&inquiry->petition, estate, link, false);
    g_queue_push_tail(&estate->inquiries, inquiry);
    if (!ask(inquiry, request, &failure)) {
        answer(inquiry, failure);
    }
    return inquiry;
}

void inquiry_free(Inquiry *inquiry)
{
    g_queue_remove(&inquiry->petition.estate->inquiries, inquiry);
    petition_close(&inquiry->petition);
    g_free(inquiry);
}

void inquiries_take_reply(const Estate *estate, const Link *agent, Pb__Reply *reply)
{
    for (const GList *each = estate->inquiries.head; each != NULL; each = each->next) {
        Inquiry *inquiry = each->data;
        g_autoptr(GError) failure = NULL;

        if (inquiry->agent != agent || inquiry->token != reply->token) {
            continue;
        }
        LINK_SEND(inquiry->petition.link, REPLY, reply, reply);
        if (reply->verdict != NULL && (!verdict_check(reply->verdict, &failure) || --inquiry->awaited == 0)) {
            answer(inquiry, failure);
        }
    }
}

void inquiries_lose_agent(const Estate *estate, const Link *agent)
{
    g_autoptr(GError) failure = NULL;

    error_set(&failure, ERROR_PROBLEM, "the agent's link ended before it had answered");
    for (const GList *each = estate->inquiries.head; each != NULL; each = each->next) {
        if (((const Inquiry *)each->data)->agent == agent) {
            answer(each->data, failure);
        }
    }
}
