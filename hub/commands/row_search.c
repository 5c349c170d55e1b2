#include "hub/commands/row_search.h"

#include "hub/commands/operator_request.h"
#include "hub/status/status.h"
#include "plan/spoke_view.h"
#include "plan/value_hash.h"

enum {
    MOST_ASKED = 32, /* at a time, because many spokes may share a process or a server */
    FRAMES_IN_FLIGHT = 4
};

typedef struct {
    Pb__RowPresence *presence;
    Connection *conn; /* borrowed; NULL unless the spoke is being asked */
    bool is_answered;
} SpokeSearch;

typedef struct {
    OperatorRequest request;
    Pb__HashRequest *question;
    uint64_t sought_hash;
    GArray *spokes;   /* of SpokeSearch */
    guint next_spoke; /* those before it have been asked */
    guint asked;      /* and have not finished their answer */
    Alarm *deadline;
} HubSearch;

static SpokeSearch *spoke_at(const HubSearch *search, guint index)
{
    return &g_array_index(search->spokes, SpokeSearch, index);
}

static void send_credit(const HubSearch *search, Connection *conn, bool cancels)
{
    Pb__HashRequest more = PB__HASH_REQUEST__INIT;

    more.token = search->question->token;
    more.source = search->question->source;
    more.credit = !cancels;
    more.cancels = cancels;
    CONNECTION_SEND(conn, HASH_REQUEST, hash_request, &more);
}

static void answer(HubSearch *search, SpokeSearch *spoke, const char *problem)
{
    search->asked -= spoke->conn != NULL;
    spoke->conn = NULL;
    spoke->is_answered = true;
    message_take_text(&spoke->presence->problem, error_printable(problem));
    CONNECTION_SEND(search->request.conn, ROW_PRESENCE, row_presence, spoke->presence);
}

/* The load has locked the table, and would make the spoke's answer wait. */
static bool is_being_loaded(const HubSearch *search, const HubSpoke *spoke)
{
    const HubSource *source = hub_state_source(search->request.hub, search->question->source);

    return source != NULL && strcmp(hub_subscriber(source, spoke)->report->loading_table,
                                    table_source(search->question->table).label) == 0;
}

static void ask_more_spokes(HubSearch *search)
{
    while (search->asked < MOST_ASKED && search->next_spoke < search->spokes->len) {
        SpokeSearch *part = spoke_at(search, search->next_spoke++);
        const HubSpoke *spoke = hub_state_spoke(search->request.hub, part->presence->spoke);

        if (spoke == NULL || spoke->conn == NULL) {
            answer(search, part, "it is not connected to the hub");
        } else if (is_being_loaded(search, spoke)) {
            answer(search, part, "it is copying this table just now");
        } else {
            part->conn = spoke->conn;
            search->asked++;
            CONNECTION_SEND(part->conn, HASH_REQUEST, hash_request, search->question);
        }
    }
    if (search->asked == 0) {
        request_finish(&search->request, NULL);
    }
}

static void on_deadline(void *context)
{
    HubSearch *search = context;

    for (guint i = 0; i < search->spokes->len; i++) {
        SpokeSearch *spoke = spoke_at(search, i);
        if (spoke->conn != NULL) {
            send_credit(search, spoke->conn, true);
        }
        if (!spoke->is_answered) {
            answer(search, spoke, "it has not read the table in time; give it longer with --timeout");
        }
    }
    request_finish(&search->request, NULL);
}

static void search_clear(void *data)
{
    HubSearch *search = data;

    for (guint i = 0; i < search->spokes->len; i++) {
        if (spoke_at(search, i)->conn != NULL) {
            send_credit(search, spoke_at(search, i)->conn, true);
        }
        message_free(spoke_at(search, i)->presence);
    }
    g_array_unref(search->spokes);
    alarm_free(search->deadline);
    message_free(search->question);
}

static const Pb__Table *find_table(const HubState *hub, const Pb__RowSearch *message, GError **error)
{
    const HubSource *source = hub_state_source(hub, message->source);
    const Pb__Cut *cut = source != NULL ? source->routing.cut : NULL;

    if (source != NULL && cut == NULL) {
        error_set(error, ERROR_PROBLEM, "the hub has not heard from capture %s yet", message->source);
        return NULL;
    }
    for (size_t i = 0; cut != NULL && i < cut->plan->n_tables; i++) {
        if (cut->plan->tables[i]->oid == message->table) {
            return cut->plan->tables[i];
        }
    }
    error_set(error, ERROR_PROBLEM, "the hub does not replicate this table, and may need a reload");
    return NULL;
}

static bool add_column(Pb__HashRequest *question, const char *name, GError **error)
{
    for (uint32_t i = 0; i < question->table->n_columns; i++) {
        if (strcmp(question->table->columns[i]->name, name) == 0) {
            question->columns = g_renew(uint32_t, question->columns, question->n_columns + 1);
            question->columns[question->n_columns++] = i;
            return true;
        }
    }
    return error_set(error, ERROR_PROBLEM, "the hub does not send the column %s to the spokes", name);
}

static bool make_question(HubSearch *search, const Pb__RowSearch *message, GError **error)
{
    const Pb__Table *table = find_table(search->request.hub, message, error);
    Pb__HashRequest *question = search->question;
    g_autofree Value *values = g_new(Value, message->n_values);

    if (table == NULL) {
        return false;
    }
    question->token = token_new();
    question->source = g_strdup(message->source);
    question->table = spoke_view_of_table(table);
    question->seed = token_new();
    question->credit = FRAMES_IN_FLIGHT;
    for (size_t i = 0; i < message->n_values; i++) {
        const Pb__SoughtValue *value = message->values[i];
        values[i] = (Value){value->text.len > 0 ? (const char *)value->text.data : "", (uint32_t)value->text.len,
                            value->is_null ? VALUE_NULL : VALUE_TEXT};
        if (!add_column(question, value->column, error)) {
            return false;
        }
    }
    const GArray columns = {(char *)question->columns, (guint)question->n_columns};
    search->sought_hash = value_hash(question->table, &columns, values, question->seed);
    return columns.len > 0 || error_set(error, ERROR_CONFIG, "there is no value to look for");
}

static void add_spokes(HubSearch *search)
{
    g_autoptr(Pb__Status) status = status_make(search->request.hub, &(Pb__StatusRequest)PB__STATUS_REQUEST__INIT);

    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_sources; k++) {
            const Pb__AgentStatus *agent = status->spokes[i]->sources[k];
            if (strcmp(agent->report->source, search->question->source) == 0) {
                const SpokeSearch spoke = {.presence = MESSAGE_NEW(row_presence)};
                spoke.presence->spoke = g_strdup(status->spokes[i]->name);
                spoke.presence->state = agent->report->state;
                spoke.presence->lag_us = agent->lag_us;
                g_array_append_val(search->spokes, spoke);
            }
        }
    }
}

void row_search_start(HubState *hub, Connection *conn, const Pb__RowSearch *message)
{
    HubSearch *search = request_new(sizeof(HubSearch), REQUEST_ROW_SEARCH, search_clear, hub, conn);
    g_autoptr(GError) failure = NULL;

    search->question = MESSAGE_NEW(hash_request);
    search->spokes = g_array_new(FALSE, FALSE, sizeof(SpokeSearch));
    search->deadline = alarm_new(hub->loop, on_deadline, search);
    if (!make_question(search, message, &failure)) {
        request_finish(&search->request, failure);
        return;
    }
    g_string_assign(search->request.waiting_for, "the spokes are reading the table");
    alarm_set(search->deadline, (int64_t)MIN(message->timeout_ms, INT32_MAX));
    add_spokes(search);
    ask_more_spokes(search);
}

static SpokeSearch *find_asked(const HubSearch *search, const Connection *agent)
{
    for (guint i = 0; i < search->next_spoke; i++) {
        if (spoke_at(search, i)->conn == agent) {
            return spoke_at(search, i);
        }
    }
    return NULL;
}

void row_searches_take_hashes(const HubState *hub, const Connection *agent, const Pb__RowHashes *hashes)
{
    g_autoptr(GList) searches = requests_of_kind(hub, REQUEST_ROW_SEARCH);

    for (const GList *each = searches; each != NULL; each = each->next) {
        HubSearch *search = each->data;
        SpokeSearch *spoke = search->question->token == hashes->token ? find_asked(search, agent) : NULL;

        for (size_t i = 0; spoke != NULL && i < hashes->n_hashes; i++) {
            spoke->presence->rows += hashes->hashes[i] == search->sought_hash;
        }
        if (spoke != NULL && hashes->is_last) {
            answer(search, spoke, hashes->problem);
            ask_more_spokes(search);
        } else if (spoke != NULL) {
            send_credit(search, spoke->conn, false);
        }
    }
}

void row_searches_lose_agent(const HubState *hub, const Connection *agent)
{
    g_autoptr(GList) searches = requests_of_kind(hub, REQUEST_ROW_SEARCH);

    for (const GList *each = searches; each != NULL; each = each->next) {
        SpokeSearch *spoke = find_asked(each->data, agent);
        if (spoke != NULL) {
            answer(each->data, spoke, "it disconnected before it answered");
            ask_more_spokes(each->data);
        }
    }
}
