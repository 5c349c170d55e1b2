#include "cli/common/client.h"
#include "cli/common/text_table.h"

static json_t *json_discard(const char *source, const Pb__Discard *discard)
{
    return json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?, s:o?}", "id", (json_int_t)discard->id,
                     "source", json_text(source), "table", json_text(discard->table), "operation",
                     json_text(discard->operation), "position", json_text(discard->position), "time",
                     json_text(discard->time), "state", json_text(discard->state), "sqlstate",
                     json_text(discard->sqlstate), "cause", json_text(discard->cause), "old_row",
                     json_loads(discard->old_row, JSON_ALLOW_NUL, NULL), "new_row",
                     json_loads(discard->new_row, JSON_ALLOW_NUL, NULL));
}

/* There is a reply for each source. */
static json_t *describe(const GPtrArray *replies, bool is_retry)
{
    g_autoptr(json_t) discards = json_array();
    Pb__Reply sum = PB__REPLY__INIT;

    for (guint i = 0; i < replies->len; i++) {
        const Pb__Reply *reply = replies->pdata[i];
        sum.unsettled += reply->unsettled;
        sum.open += reply->open;
        sum.retried += reply->retried;
        sum.overtaken += reply->overtaken;
        for (size_t k = 0; k < reply->n_discards; k++) {
            json_array_append_new(discards, json_discard(reply->source, reply->discards[k]));
        }
    }
    if (is_retry) {
        return json_pack("{s:I, s:I, s:I}", "applied", (json_int_t)sum.retried, "refused", (json_int_t)sum.open,
                         "overtaken", (json_int_t)sum.overtaken);
    }
    return json_pack("{s:I, s:I, s:O}", "unsettled", (json_int_t)sum.unsettled, "open", (json_int_t)sum.open,
                     "discards", discards);
}

static json_int_t count_retried(const json_t *report)
{
    return json_int_at(report, "applied") + json_int_at(report, "refused") + json_int_at(report, "overtaken");
}

static void append_list(GString *text, const Identity *agent, const json_t *report, bool has_ids)
{
    const json_t *discards = json_object_get(report, "discards");
    g_autoptr(TextTable) grid = text_table_new("rlllll", "ID", "TABLE", "CHANGE", "TIME", "STATE", "CAUSE", NULL);

    if (json_array_size(discards) == 0) {
        g_string_append_printf(text, "%s %s has no %s\n", role_name(agent->role), agent->name,
                               has_ids ? "such discards" : "unsettled discards");
        return;
    }
    JSON_FOR_EACH (discard, discards) {
        text_table_add_members(grid, discard, "id", "table", "operation", "time", "state", "cause", NULL);
    }
    text_table_append_to(grid, text);
    g_string_append_printf(text, "\n%zu shown; %lld not settled, of which %lld are open. --json shows their rows.\n",
                           json_array_size(discards), json_int_at(report, "unsettled"), json_int_at(report, "open"));
    if (json_int_at(report, "open") > 0) {
        g_string_append_printf(text, "hint: fix the %s, then run: trailhub discards --retry %s\n",
                               agent->role == ROLE_INGEST ? "copy" : "target", agent->name);
    }
}

static bool has_overtaken(const json_t *report)
{
    bool found = json_int_at(report, "overtaken") > 0;

    JSON_FOR_EACH (discard, json_object_get(report, "discards")) {
        found = found || json_text_is(discard, "state", "overtaken");
    }
    return found;
}

/* Nothing can compare the copy with Oracle, so only the operator can say that a row is right again. */
static void append_hint_to_settle_copy(GString *text, const char *source)
{
    g_string_append_printf(
        text,
        "hint: compare the rows of the overtaken ones with Oracle, and correct them; then run on the "
        "copy: UPDATE trailhub.discards SET state = 'settled' WHERE source = '%s' AND state <> 'open'\n"
        "hint: and then: trailhub discards --retry %s\n",
        source, source);
}

static char *as_text(const json_t *report, const Identity *agent, const Pb__AgentRequest *request)
{
    GString *text = g_string_new(NULL);

    if (request->subject == PB__AGENT_REQUEST__SUBJECT__RETRY) {
        g_string_printf(text, "%s %s: %lld applied, %lld refused again, %lld overtaken by later changes\n",
                        role_name(agent->role), agent->name, json_int_at(report, "applied"),
                        json_int_at(report, "refused"), json_int_at(report, "overtaken"));
    } else {
        append_list(text, agent, report, request->n_ids > 0);
    }
    if (agent->role == ROLE_SPOKE && json_int_at(report, "unsettled") + count_retried(report) > 0) {
        g_string_append_printf(text, "hint: to settle them all: trailhub verify --repair %s\n", agent->name);
    } else if (has_overtaken(report)) {
        append_hint_to_settle_copy(text, agent->name);
    }
    return g_string_free(text, FALSE);
}

/* In `discards spoke 12`, spoke is a name and 12 is an ID. */
static size_t count_agent_words(char *const *words)
{
    Role role = ROLE_SPOKE;

    return words[1] != NULL && role_parse_agent(words[0], &role) && words[1][strspn(words[1], G_CSET_DIGITS)] != '\0'
               ? 2
               : 1;
}

bool command_discards(const Invocation *invocation, GError **error)
{
    const size_t word_count = count_agent_words(invocation->arguments);
    const char *name = invocation->arguments[word_count - 1];
    g_autofree int64_t *ids = g_new(int64_t, invocation->argument_count);
    g_auto(Answers) answers = {0};
    Pb__AgentRequest request = PB__AGENT_REQUEST__INIT;

    request.subject = invocation->retry ? PB__AGENT_REQUEST__SUBJECT__RETRY : PB__AGENT_REQUEST__SUBJECT__DISCARDS;
    request.ids = ids;
    for (char **word = invocation->arguments + word_count; *word != NULL; word++) {
        if (!g_ascii_string_to_signed(*word, 10, 1, INT64_MAX, &ids[request.n_ids++], NULL)) {
            error_set(error, ERROR_CONFIG, "%s is not the ID of a discard", *word);
            return error_hint(error, "name one spoke or source, and then IDs from: trailhub discards %s", name);
        }
    }
    if (!client_ask_agent(invocation, word_count, request, &answers, error)) {
        return false;
    }
    g_autoptr(json_t) report = describe(answers.replies, invocation->retry);
    g_autofree char *text = invocation->json ? json_document(report) : as_text(report, &answers.role, &request);
    const json_int_t retried = count_retried(report);

    (void)fputs(text, stdout);
    if (invocation->retry && (size_t)retried < request.n_ids) {
        error_set(error, ERROR_PROBLEM, "only %lld of the %zu IDs are open discards of %s %s", retried, request.n_ids,
                  role_name(answers.role.role), name);
        return error_hint(error, "`trailhub discards %s` shows the state of each", name);
    }
    return retried == json_int_at(report, "applied");
}
