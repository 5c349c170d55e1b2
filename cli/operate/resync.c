#include "cli/common/client.h"
#include "plan/table_argument.h"
#include "proto/message.h"

#include <stdio.h>

bool command_resync(const Invocation *invocation, GError **error)
{
    g_autoptr(Pb__Wait) request = MESSAGE_NEW(wait);

    request->resync = true;
    MESSAGE_APPEND(request, spokes, g_strdup(invocation->arguments[0]));
    for (size_t i = 1; i < invocation->argument_count; i++) {
        Pb__TableName *table = table_name_from_argument(invocation->arguments[i], error);
        if (table == NULL) {
            return false;
        }
        MESSAGE_APPEND(request, tables, table);
    }
    if (!client_wait(invocation, request, error)) {
        return false;
    }
    printf("spoke %s has copied its tables and caught up\n", invocation->arguments[0]);
    return true;
}
