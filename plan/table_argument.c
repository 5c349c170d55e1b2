#include "plan/table_argument.h"

#include "config/table_name.h"
#include "proto/message.h"

Pb__TableName *table_name_from_argument(const char *text, GError **error)
{
    g_auto(TableName) name = {0};

    if (!table_name_parse(text, &name, error)) {
        return NULL;
    }
    if (name.name == NULL) {
        error_set(error, ERROR_CONFIG, "this command does not accept the wildcard %s", text);
        error_hint(error, "name each table, or name none for all tables");
        return NULL;
    }
    Pb__TableName *table = MESSAGE_NEW(table_name);
    table->schema = g_steal_pointer(&name.schema);
    table->name = g_steal_pointer(&name.name);
    return table;
}
