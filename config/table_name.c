#include "config/table_name.h"

#include "config/errors.h"
#include "config/identifier.h"

/* Reads `.table` or `.*`, which must end the text. */
static bool take_table(const char *at, TableName *name)
{
    if (*at != '.') {
        return false;
    }
    at += 1 + strspn(at + 1, IDENTIFIER_SPACES);
    if (*at == '*') {
        return at[1 + strspn(at + 1, IDENTIFIER_SPACES)] == '\0';
    }
    name->name = identifier_take(&at);
    return name->name != NULL && *at == '\0';
}

bool table_name_parse(const char *text, TableName *name, GError **error)
{
    g_autofree char *shown = config_safe_name(text);
    const char *at = text;
    g_auto(TableName) parsed = {0};

    *name = parsed;
    parsed.schema = identifier_take(&at);
    if ((parsed.schema != NULL && *at == '\0') || g_str_equal(text, "*")) {
        error_set(error, ERROR_CONFIG, "the table %s has no schema", shown);
        return error_hint(error, "write public.%s", shown);
    }
    if (parsed.schema == NULL || !take_table(at, &parsed)) {
        error_set(error, ERROR_CONFIG, "%s is not a valid table name", shown);
        return error_hint(error, "write schema.table or schema.*, with double quotes where SQL needs them, as in "
                                 "public.\"Order Lines\"");
    }
    if (strlen(parsed.schema) > IDENTIFIER_MAX_BYTES ||
        (parsed.name != NULL && strlen(parsed.name) > IDENTIFIER_MAX_BYTES)) {
        error_set(error, ERROR_CONFIG, "a part of %s is longer than %d bytes", shown, IDENTIFIER_MAX_BYTES);
        return error_hint(error, "PostgreSQL truncates longer names; write the name as its catalog has it");
    }
    *name = parsed;
    parsed = (TableName){0};
    return true;
}

void table_name_clear(TableName *name)
{
    g_clear_pointer(&name->schema, g_free);
    g_clear_pointer(&name->name, g_free);
}
