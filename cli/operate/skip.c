#include "base/text.h"
#include "cli/common/client.h"

#include <stdio.h>

bool command_skip(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};
    Pb__AgentRequest request = PB__AGENT_REQUEST__INIT;
    Pb__Wait wait = PB__WAIT__INIT;

    request.subject = PB__AGENT_REQUEST__SUBJECT__SKIP;
    if (!client_ask_agent(invocation, invocation->argument_count, request, &answers, error)) {
        return false;
    }
    char *name = answers.role.name;
    const bool is_ingest = answers.role.role == ROLE_INGEST;
    for (guint i = 0; i < answers.replies->len; i++) {
        const char *skipped = ((const Pb__Reply *)answers.replies->pdata[i])->skipped;
        g_autofree char *line = text_printable(skipped, strcspn(skipped, "\n"));
        printf(is_ingest ? "ingest %s skips what it had stopped on: %s\n"
                         : "spoke %s skips the transaction in which %s\n",
               name, line);
    }
    if (is_ingest) {
        printf("the copy may now differ from Oracle; to see any changes that were skipped: trailhub discards %s\n",
               name);
        wait.ingest = name;
    } else {
        printf("its tables are reported as diverged until you run: trailhub verify --repair %s\n", name);
        wait.spokes = &name;
        wait.n_spokes = 1;
    }
    (void)fflush(stdout);
    return client_wait(invocation, &wait, error);
}
