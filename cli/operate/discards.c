#include "cli/common/client.h"
#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/text_table.h"

#include <inttypes.h>
#include <stdio.h>

/* The replies' counts, added up, and their discards. */
typedef struct {
    Pb__Reply sum;
    json_t *discards;
} Listing;

static json_t *json_row(const char *text)
{
    json_t *row = json_loads(text, JSON_ALLOW_NUL, NULL);

    return row != NULL ? row : json_null();
}

static json_t *json_discard(const char *source, const Pb__Discard *discard)
{
    return json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "id", (json_int_t)discard->id, "source",
                     json_text(source), "table", json_text(discard->table), "operation", json_text(discard->operation),
                     "position", json_text(discard->position), "time", json_text(discard->time), "state",
                     json_text(discard->state), "sqlstate", json_text(discard->sqlstate), "cause",
                     json_text(discard->cause), "old_row", json_row(discard->old_row), "new_row",
                     json_row(discard->new_row));
}

static Listing add_up(const GPtrArray *replies)
{
    Listing listing = {PB__REPLY__INIT, json_array()};

    for (guint i = 0; i < replies->len; i++) {
        const Pb__Reply *reply = replies->pdata[i];
        listing.sum.unsettled += reply->unsettled;
        listing.sum.open += reply->open;
        listing.sum.retried += reply->retried;
        listing.sum.overtaken += reply->overtaken;
        for (size_t k = 0; k < reply->n_discards; k++) {
            json_array_append_new(listing.discards, json_discard(reply->source, reply->discards[k]));
        }
    }
    return listing;
}

static void append_listing(GString *text, const char *spoke, const Listing *listing)
{
    static const char *const keys[] = {"time", "state", "cause"};
    g_autoptr(TextTable) grid = text_table_new("rlllll");
    const size_t count = json_array_size(listing->discards);

    text_table_add_texts(grid, "ID", "TABLE", "CHANGE", "TIME", "STATE", "CAUSE", NULL);
    for (size_t i = 0; i < count; i++) {
        const json_t *discard = json_array_get(listing->discards, i);
        text_table_add(grid, "%" JSON_INTEGER_FORMAT, json_integer_value(json_object_get(discard, "id")));
        text_table_add(grid, "%s", json_text_at(discard, "table"));
        text_table_add(grid, "%s", json_text_at(discard, "operation"));
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
            text_table_add(grid, "%s", json_text_at(discard, keys[k]));
        }
    }
    if (count == 0) {
        g_string_append_printf(text, "spoke %s has no such discards\n", spoke);
        return;
    }
    text_table_append_to(grid, text);
    g_string_append_printf(text,
                           "\n%zu shown; %" PRIu64 " not settled, with %" PRIu64 " open. --json has their rows.\n",
                           count, listing->sum.unsettled, listing->sum.open);
    if (listing->sum.open > 0) {
        g_string_append_printf(text, "hint: mend the target, and run: trailhub discards --retry %s\n", spoke);
    }
}

static char *as_text(const Invocation *invocation, const Listing *listing)
{
    const char *spoke = invocation->arguments[0];
    const Pb__Reply *sum = &listing->sum;
    GString *text = g_string_new(NULL);

    if (invocation->retry) {
        g_string_printf(
            text, "spoke %s: %" PRIu64 " applied, %" PRIu64 " refused again, %" PRIu64 " overtaken by later changes\n",
            spoke, sum->retried, sum->open, sum->overtaken);
    } else {
        append_listing(text, spoke, listing);
    }
    if (sum->unsettled + sum->retried + sum->open + sum->overtaken > 0) {
        g_string_append_printf(text, "hint: to settle them all: trailhub verify --repair %s\n", spoke);
    }
    return g_string_free(text, FALSE);
}

static char *as_json(const Invocation *invocation, const Listing *listing)
{
    const Pb__Reply *sum = &listing->sum;
    g_autoptr(json_t) root = invocation->retry
                                 ? json_pack("{s:I, s:I, s:I}", "applied", (json_int_t)sum->retried, "refused",
                                             (json_int_t)sum->open, "overtaken", (json_int_t)sum->overtaken)
                                 : json_pack("{s:I, s:I, s:O}", "unsettled", (json_int_t)sum->unsettled, "open",
                                             (json_int_t)sum->open, "discards", listing->discards);

    return json_document(root);
}

bool command_discards(const Invocation *invocation, GError **error)
{
    g_autofree int64_t *ids = g_new(int64_t, invocation->argument_count);
    Pb__AgentRequest inquiry = PB__AGENT_REQUEST__INIT;

    inquiry.subject = invocation->retry ? PB__AGENT_REQUEST__SUBJECT__RETRY : PB__AGENT_REQUEST__SUBJECT__DISCARDS;
    inquiry.source = invocation->source_name != NULL ? invocation->source_name : "";
    inquiry.ids = ids;
    for (char **word = invocation->arguments + 1; *word != NULL; word++) {
        if (!g_ascii_string_to_signed(*word, 10, 1, INT64_MAX, &ids[inquiry.n_ids++], NULL)) {
            error_set(error, ERROR_CONFIG, "%s is not the ID of a discard", *word);
            return error_hint(error, "name one spoke, and then numbers from: trailhub discards %s",
                              invocation->arguments[0]);
        }
    }
    g_autoptr(GPtrArray) replies = client_inquire(invocation->config, ROLE_SPOKE, invocation->arguments[0], inquiry,
                                                  invocation->timeout_ms, error);
    if (replies == NULL) {
        return false;
    }
    const Listing listing = add_up(replies);
    g_autofree char *text = invocation->json ? as_json(invocation, &listing) : as_text(invocation, &listing);
    json_decref(listing.discards);
    (void)fputs(text, stdout);
    if (invocation->retry && listing.sum.retried + listing.sum.open + listing.sum.overtaken < inquiry.n_ids) {
        return error_set(error, ERROR_PROBLEM, "not each of those IDs is that of an open discard");
    }
    return !invocation->retry || listing.sum.open + listing.sum.overtaken == 0;
}
