#include "target/sql/ddl/sql_own_names.h"

#include "base/text.h"

enum {
    SOURCE_DIGITS = 6,
    OBJECT_DIGITS = 11,
};

static const char *const PREFIXES[] = {
    [OWN_NAME_NEW] = SQL_OWN_PREFIX "new_",
    [OWN_NAME_SPARE] = SQL_OWN_PREFIX "old_",
    [OWN_NAME_INDEX] = SQL_OWN_PREFIX "ix_",
};

static char *source_prefix(const SqlTarget *target, OwnNameKind kind)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target->base.source, -1);

    return g_strdup_printf("%s%.*s", PREFIXES[kind], SOURCE_DIGITS, hash);
}

char *sql_own_name(const SqlTarget *target, OwnNameKind kind, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, g_strdup_vprintf);
    g_autofree char *prefix = source_prefix(target, kind);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *name = g_strdup_printf("%s%.*s", prefix, OBJECT_DIGITS, hash);

    return sql_column_name(target->dialect, name);
}

static bool has_prefix(const SqlTarget *target, const char *name, const char *prefix)
{
    g_autofree char *spelled = sql_column_name(target->dialect, prefix);

    return g_str_has_prefix(name, spelled);
}

bool sql_own_name_is_of_kind(const SqlTarget *target, OwnNameKind kind, const char *name)
{
    return has_prefix(target, name, PREFIXES[kind]);
}

bool sql_own_name_is_of_source(const SqlTarget *target, OwnNameKind kind, const char *name)
{
    g_autofree char *prefix = source_prefix(target, kind);

    return has_prefix(target, name, prefix);
}
