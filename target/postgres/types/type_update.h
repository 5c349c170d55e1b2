/* Changes a target's type to match the source's type of the same name, in the open transaction.
 *
 * A type that cannot be altered is *set aside*: it is renamed, so that the source's type can be created. The tables
 * that use it need a load, which converts their columns. It is dropped once nothing uses it. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    TYPE_KEEP,    /* it is up to date, or a spoke must not change it */
    TYPE_ALTER,   /* in place */
    TYPE_REPLACE, /* by setting it aside */
    TYPE_REFUSE,  /* the source now sorts it differently, and a spoke must not change it */
} TypeUpdate;

/* Whether another source feeds the target too, and so may share its types. */
MUST_CHECK bool type_update_has_other_source(Target *target, bool *has_other, GError **error);
/* `previous` is the stored definition of the table that uses it, or NULL. Changes nothing. */
MUST_CHECK bool type_update_choose(Target *target, const Pb__Need *wanted, const Pb__Need *own,
                                   const Pb__TableDefinition *previous, TypeUpdate *update, GError **error);
/* For any update but TYPE_KEEP. The stored tables must be read again afterwards. */
MUST_CHECK bool type_update_run(Target *target, const Pb__Need *wanted, const Pb__Need *own, TypeUpdate update,
                                GError **error);
/* Creates a range even if an older one has the names of its multirange or constructors. Otherwise like ddl_try(). */
MUST_CHECK bool type_update_create_range(Target *target, const Pb__Need *wanted, GError **refusal, GError **error);
/* Drops the types that were set aside and are no longer used. */
MUST_CHECK bool type_update_drop_unused(Target *target, GError **error);
/* For a table change, which does not describe its types: sets `*is_stale` if only a load can tell whether the target's
 * types still match the source's. */
MUST_CHECK bool type_update_find_stale(Target *target, const Pb__Table *table, const Pb__TableDefinition *previous,
                                       bool *is_stale, GError **error);
