/* Every table of a source that a wildcard would match, for `init`. Read-only. */
#pragma once

#include "capture/plan/table_resolver.h"

typedef struct {
    ResolvedTables *resolved;
    Pb__Spec *spec;         /* `resolved` borrows from it */
    GHashTable *extensions; /* from the OID of a table to the name of the extension that it belongs to */
    bool used_password;     /* the server asked for one */
} TableList;

TableList *table_list_read(const Dsn *dsn, GError **error);
void table_list_free(TableList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableList, table_list_free)

/* Why the table at `index` cannot or should not be replicated, or NULL. */
char *table_list_problem(const TableList *list, guint index);
