/* `pause` and `resume`. */
#include "cli/common/client.h"
#include "net/agent_runner.h"

#include <stdio.h>

static bool send_request(const Invocation *invocation, Pb__AgentRequest__Subject subject, Answers *answers,
                         GError **error)
{
    if (client_ask_role(invocation, subject, answers, error)) {
        return true;
    }
    return answers->hub_reply != NULL && answers->ending.has_timed_out && error_hint(error, PAUSE_RECORDED_HINT);
}

static const char *consequence_of_pause(Role role)
{
    if (role == ROLE_CAPTURE) {
        return "warning: its slot now holds all new WAL on the source, which can fill that disk";
    }
    return role == ROLE_INGEST
               ? "warning: until it resumes, the feed's files, Kafka's records or Oracle's redo logs must be kept"
               : "the hub keeps its changes up to trail.max_size; beyond that, its tables are copied again";
}

bool command_pause(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};

    if (!send_request(invocation, PB__AGENT_REQUEST__SUBJECT__PAUSE, &answers, error)) {
        return false;
    }
    g_autofree char *who = identity_words(&answers.role);
    if (!answers.hub_reply->is_offline) {
        printf("%s %s\n", who, answers.hub_reply->is_paused ? "was already paused" : "is paused");
    } else {
        printf("%s is offline, and pauses when it reaches the hub%s\n", who,
               answers.role.role != ROLE_SPOKE && !answers.hub_reply->is_paused ? "; until then it may keep reading"
                                                                                : "");
    }
    puts(consequence_of_pause(answers.role.role));
    printf("hint: to continue: " RESUME_HINT "\n", who);
    return true;
}

bool command_resume(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};

    if (!send_request(invocation, PB__AGENT_REQUEST__SUBJECT__RESUME, &answers, error)) {
        return false;
    }
    g_autofree char *who = identity_words(&answers.role);
    if (!answers.hub_reply->is_paused) {
        printf("%s was not paused by the operator\n", who);
    } else {
        printf("%s %s\n", who,
               answers.hub_reply->is_offline ? "is offline, and resumes when it reaches the hub" : "has resumed");
    }
    return true;
}
