/* What follows from a cut: its compiled rules, and each spoke's share of it. No I/O. */
#pragma once

#include "routing/routes.h"

/* The key under which a constant is looked up. */
char *constant_key(const char *type, const char *spelling);
/* From constant_key() to the canonical text, which it borrows from the plan. `plan` may be NULL. */
GHashTable *plan_constants(const Pb__Plan *plan);

/* An array with the Routes of each table, or NULL for a table that has a problem. */
GPtrArray *plan_compile(const Pb__Plan *plan, GError **error);

/* What the cut loads for `spoke`, or NULL. */
Pb__Load *cut_load(const Pb__Cut *cut, const char *spoke);
/* The same as a set of labels, which it borrows from the cut. With a NULL `spoke`, the tables of all. */
GHashTable *cut_loaded_tables(const Pb__Cut *cut, const char *spoke);

typedef struct CutViews CutViews;

CutViews *cut_views_new(const Pb__Cut *cut);
void cut_views_free(CutViews *views);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CutViews, cut_views_free)

/* The cut as the plan's spoke of this index may see it. Valid until the next call. */
const Pb__Cut *cut_views_for(CutViews *views, size_t spoke);
