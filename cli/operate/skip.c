#include "base/text.h"
#include "cli/common/client.h"

#include <stdio.h>

bool command_skip(const Invocation *invocation, GError **error)
{
    const char *spoke = invocation->arguments[0];
    Pb__AgentRequest request = PB__AGENT_REQUEST__INIT;

    request.subject = PB__AGENT_REQUEST__SUBJECT__SKIP;
    g_autoptr(GPtrArray) replies = client_ask_spoke(invocation, request, error);
    if (replies == NULL) {
        return false;
    }
    for (guint i = 0; i < replies->len; i++) {
        const char *skipped = ((const Pb__Reply *)replies->pdata[i])->skipped;
        g_autofree char *line = text_printable(skipped, strcspn(skipped, "\n"));
        printf("spoke %s skips the transaction in which %s\n", spoke, line);
    }
    printf("its tables are reported as diverged until you run: trailhub verify --repair %s\n", spoke);
    (void)fflush(stdout);
    return command_wait(invocation, error);
}
