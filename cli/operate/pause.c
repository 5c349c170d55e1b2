/* `pause` and `resume`. */
#include "cli/common/client.h"
#include "cli/common/command.h"
#include "net/agent_runner.h"

#include <stdio.h>

static void warn_of_backlog(const Identity *agent)
{
    if (agent->role == ROLE_CAPTURE) {
        printf("warning: meanwhile its slot holds all new WAL on the source, which can fill that disk\n");
    } else {
        printf("the hub keeps its changes meanwhile, up to trail.max_size; past that it is loaded afresh\n");
    }
}

static bool give_order(const Invocation *invocation, Pb__AgentRequest__Subject order, Answers *answers, GError **error)
{
    if (client_ask_role(invocation, order, answers, error)) {
        return true;
    }
    return answers->hub_reply != NULL && answers->ending.has_timed_out && error_hint(error, ORDER_STANDS_HINT);
}

bool command_pause(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};

    if (!give_order(invocation, PB__AGENT_REQUEST__SUBJECT__PAUSE, &answers, error)) {
        return false;
    }
    g_autofree char *who = identity_words(&answers.role);
    if (!answers.hub_reply->is_offline) {
        printf("%s %s\n", who, answers.hub_reply->is_paused ? "was paused already" : "is paused");
    } else {
        printf("%s is offline, and pauses when it reaches the hub%s\n", who,
               answers.role.role == ROLE_CAPTURE && !answers.hub_reply->is_paused ? "; until then it may go on reading"
                                                                                  : "");
    }
    warn_of_backlog(&answers.role);
    printf("hint: to go on: " RESUME_HINT "\n", who);
    return true;
}

bool command_resume(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};

    if (!give_order(invocation, PB__AGENT_REQUEST__SUBJECT__RESUME, &answers, error)) {
        return false;
    }
    g_autofree char *who = identity_words(&answers.role);
    if (!answers.hub_reply->is_paused) {
        printf("%s was not paused by the operator\n", who);
    } else {
        printf("%s %s\n", who,
               answers.hub_reply->is_offline ? "is offline, and goes on when it reaches the hub" : "goes on");
    }
    return true;
}
