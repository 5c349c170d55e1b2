#include "hub/pair/pair.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/pair/config_digest.h"
#include "hub/pair/pair_records.h"
#include "hub/pair/pair_report.h"

enum {
    REPORT_MS = 1000,
    RESCAN_MS = 60000,    /* for a changed record that no directory's time shows */
    FILE_CHECK_MS = 3000, /* while the configurations differ */
    RELOAD_AGAIN_MS = 30000,
    ANSWER_MS = 5000,
    CONTACT_MS = 1500, /* how long a question waits if there is no link: the other hub may just have started */
};

struct Pair {
    HubState *hub;
    PairHost host;
    PairLink *link;
    PairRecords *records;
    Alarm *tick;
    Config *digested; /* the configuration that `digest` is of */
    uint64_t digest;
    int64_t rescan_ms;     /* when to read the records again */
    int64_t file_check_ms; /* when to read the configuration's file again */
    GList *questions;
};

struct PairQuestion {
    Pair *pair;
    uint64_t token;
    uint64_t file_digest;
    PairAnswerHandler handler;
    void *context;
    Alarm *timeout;
};

static uint64_t own_digest(Pair *pair)
{
    if (pair->digested != pair->hub->config) {
        config_free(pair->digested);
        pair->digested = config_ref(pair->hub->config);
        pair->digest = config_digest(pair->digested);
    }
    return pair->digest;
}

static void compare_configs(Pair *pair)
{
    OtherHub *other = &pair->hub->other;

    other->has_other_config = other->report != NULL && other->report->config_digest != own_digest(pair);
}

static void send_state(Pair *pair)
{
    g_autoptr(Pb__PairMessage) message = MESSAGE_NEW(pair_message);

    message->report = pair_report_make(pair->hub, own_digest(pair));
    if (clock_ms() >= pair->rescan_ms || pair_records_are_touched(pair->records)) {
        pair_records_add_changed(pair->records, message);
        pair->rescan_ms = clock_ms() + RESCAN_MS;
    }
    pair_link_send(pair->link, message);
}

static void on_tick(void *context)
{
    Pair *pair = context;

    if (pair_link_has_room(pair->link)) {
        send_state(pair);
    }
    alarm_set(pair->tick, REPORT_MS);
}

void pair_note_change(Pair *pair)
{
    if (pair != NULL) {
        compare_configs(pair);
        pair->rescan_ms = 0;
        alarm_wake(pair->tick);
    }
}

static void send_question(const PairQuestion *question)
{
    Pb__PairQuestion body = PB__PAIR_QUESTION__INIT;
    Pb__PairMessage message = PB__PAIR_MESSAGE__INIT;

    body.token = question->token;
    body.file_digest = question->file_digest;
    message.question = &body;
    pair_link_send(question->pair->link, &message);
}

void pair_question_cancel(PairQuestion *question)
{
    question->pair->questions = g_list_remove(question->pair->questions, question);
    alarm_free(question->timeout);
    g_free(question);
}

static void end_question(PairQuestion *question, const GError *failure)
{
    const PairQuestion ended = *question;

    pair_question_cancel(question);
    ended.handler(ended.context, failure);
}

static void on_timeout(void *context)
{
    PairQuestion *question = context;
    const OtherHub *other = &question->pair->hub->other;
    const bool has_cause = !pair_link_is_open(question->pair->link) && other->cause != NULL;
    g_autofree char *words = other_hub_words(other);
    g_autofree char *both = config_format_hubs(&question->pair->hub->start_config->hubs);
    g_autoptr(GError) failure = NULL;

    error_from_peer(&failure, ERROR_RETRY, has_cause ? other->cause->message : "it does not answer");
    error_prefix(&failure, "%s%s%s was not reached: ", words, other->address == NULL ? " of " : "",
                 other->address == NULL ? both : "");
    end_question(question, failure);
}

PairQuestion *pair_ask(Pair *pair, uint64_t file_digest, PairAnswerHandler handler, void *context)
{
    PairQuestion *question = g_new(PairQuestion, 1);
    const bool is_open = pair_link_is_open(pair->link);

    *question = (PairQuestion){pair, token_new(), file_digest, handler, context, NULL};
    question->timeout = alarm_new(pair->hub->loop, on_timeout, question);
    alarm_set(question->timeout, is_open ? ANSWER_MS : CONTACT_MS);
    pair->questions = g_list_append(pair->questions, question);
    if (is_open) {
        pair->rescan_ms = 0;
        send_state(pair);
        send_question(question);
    }
    return question;
}

static void take_answer(const Pair *pair, const Pb__PairAnswer *answer)
{
    for (const GList *each = pair->questions; each != NULL; each = each->next) {
        g_autoptr(GError) failure = NULL;
        if (((const PairQuestion *)each->data)->token != answer->token) {
            continue;
        }
        if (answer->problem[0] != '\0') {
            g_autofree char *words = other_hub_words(&pair->hub->other);
            error_from_peer(&failure, ERROR_CONFIG, answer->problem);
            error_prefix(&failure, "on %s: ", words);
        }
        end_question(each->data, failure);
        return;
    }
}

static void answer_question(Pair *pair, const Pb__PairQuestion *question)
{
    Pb__PairAnswer answer = PB__PAIR_ANSWER__INIT;
    Pb__PairMessage message = PB__PAIR_MESSAGE__INIT;
    g_autoptr(GError) failure = NULL;

    if (question->file_digest != 0 && !pair->host.check_file(pair->hub, question->file_digest, &failure)) {
        answer.problem = failure->message;
    }
    answer.token = question->token;
    message.answer = &answer;
    pair_link_send(pair->link, &message);
}

/* A hub that has missed a reload finds the other hub's configuration in its own file. */
static void follow_reload(Pair *pair)
{
    const OtherHub *other = &pair->hub->other;

    if (!other->has_other_config || clock_ms() < pair->file_check_ms) {
        return;
    }
    const bool matches = pair->host.check_file(pair->hub, other->report->config_digest, NULL);
    pair->file_check_ms = clock_ms() + (matches ? RELOAD_AGAIN_MS : FILE_CHECK_MS);
    if (matches) {
        pair->host.reload(pair->hub);
    }
}

static void take_report(Pair *pair, Pb__HubReport *report)
{
    OtherHub *other = &pair->hub->other;

    if (other->report == NULL) {
        g_autofree char *words = other_hub_words(other);
        log_info("hub", "is connected to %s", words);
    }
    if (other->report == NULL || other->report->config_digest != report->config_digest) {
        pair->file_check_ms = 0;
    }
    message_free(other->report);
    other->report = report;
    pair_report_apply(pair->hub, report);
    compare_configs(pair);
    follow_reload(pair);
    alarm_wake(pair->hub->review);
}

/* If a record cannot be stored, the connection closes. The other hub then sends all records again, and gets no answer
 * that it could take for a confirmation. */
static bool on_received(void *context, Pb__PairMessage *message, GError **error)
{
    Pair *pair = context;
    bool has_news = false;

    if (message->report != NULL) {
        take_report(pair, g_steal_pointer(&message->report));
    }
    const bool is_stored = pair_records_take(pair->records, message, &has_news, error);
    if (has_news) {
        pair->host.records_changed(pair->host.context);
    }
    if (!is_stored) {
        return false;
    }
    if (message->question != NULL) {
        answer_question(pair, message->question);
    }
    if (message->answer != NULL) {
        take_answer(pair, message->answer);
    }
    return true;
}

static void on_opened(void *context)
{
    Pair *pair = context;

    pair_records_forget_sent(pair->records);
    pair->rescan_ms = 0;
    send_state(pair);
    for (const GList *each = pair->questions; each != NULL; each = each->next) {
        send_question(each->data);
    }
}

static void on_closed(void *context)
{
    const Pair *pair = context;
    OtherHub *other = &pair->hub->other;
    g_autofree char *words = other_hub_words(other);
    g_autofree char *what = g_strconcat("has lost its connection to ", words, NULL);

    if (other->report != NULL && other->cause != NULL) {
        log_error("hub", what, other->cause);
    }
    other->left_ms = other->report != NULL ? clock_ms() : other->left_ms;
    other->has_other_config = false;
    g_clear_pointer(&other->report, message_free);
    alarm_wake(pair->hub->review);
}

Pair *pair_new(HubState *hub, const PairHost *host)
{
    Pair *pair = g_new(Pair, 1);

    *pair = (Pair){hub, *host, .records = pair_records_new(hub)};
    hub->other.left_ms = hub->started_ms;
    pair->link = pair_link_new(hub->loop, hub->start_config, &hub->other,
                               &(PairLinkHandlers){on_opened, on_received, on_closed, pair});
    pair->tick = alarm_new(hub->loop, on_tick, pair);
    alarm_set(pair->tick, REPORT_MS);
    return pair;
}

void pair_free(Pair *pair)
{
    pair_link_free(pair->link);
    pair_records_free(pair->records);
    g_clear_pointer(&pair->hub->other.report, message_free);
    alarm_free(pair->tick);
    config_free(pair->digested);
    g_free(pair);
}

PairLink *pair_link(const Pair *pair)
{
    return pair->link;
}
