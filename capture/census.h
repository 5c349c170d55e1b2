/* Every table of a source that a wildcard would match, for `init`. Read-only. */
#pragma once

#include "capture/survey.h"

typedef struct {
    Survey *survey;
    Pb__Spec *spec;         /* from which the survey borrows */
    GHashTable *extensions; /* from the OID of a table to the name of the extension that it belongs to */
    bool used_password;     /* the server asked for one */
} Census;

Census *census_take(const Dsn *dsn, GError **error);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* Why the survey's table at `index` cannot or should not be replicated, or NULL. */
char *census_objection(const Census *census, guint index);
