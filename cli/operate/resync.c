#include "cli/common/client.h"
#include "proto/message.h"

#include <stdio.h>

static bool add_table(Pb__Wait *request, const char *text, GError **error)
{
    g_auto(TableName) name = {0};

    if (!table_name_parse(text, &name, error)) {
        return false;
    }
    if (name.name == NULL) {
        error_set(error, ERROR_CONFIG, "resync does not accept the wildcard %s", text);
        return error_hint(error, "name each table, or name none to copy all tables");
    }
    Pb__TableName *table = MESSAGE_NEW(table_name);
    table->schema = g_steal_pointer(&name.schema);
    table->name = g_steal_pointer(&name.name);
    MESSAGE_APPEND(request, tables, table);
    return true;
}

bool command_resync(const Invocation *invocation, GError **error)
{
    g_autoptr(Pb__Wait) request = MESSAGE_NEW(wait);

    request->resync = true;
    MESSAGE_APPEND(request, spokes, g_strdup(invocation->arguments[0]));
    for (size_t i = 1; i < invocation->argument_count; i++) {
        if (!add_table(request, invocation->arguments[i], error)) {
            return false;
        }
    }
    if (!client_wait(invocation, request, error)) {
        return false;
    }
    printf("spoke %s has copied its tables and caught up\n", invocation->arguments[0]);
    return true;
}
